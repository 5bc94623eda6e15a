// Search runs in a Worker, which browsers refuse to a page that was opened as a file. There, a hidden frame stands in.
// Material's `offline` plugin looks for this file's name, and without it would load a script from another host.
if (location.protocol === "file:") {
  window.Worker = class extends EventTarget {
    constructor(url) {
      super();
      const frame = Object.assign(document.createElement("iframe"), {
        hidden: true,
        srcdoc: `<script src="${url}"></script>`,
      });
      this.scope = new Promise((resolve) => (frame.onload = () => resolve(frame.contentWindow)));
      this.scope.then((scope) => {
        scope.postMessage = (data) => this.dispatchEvent(new MessageEvent("message", { data }));
      });
      document.body.append(frame);
    }

    postMessage(data) {
      this.scope.then((scope) => scope.dispatchEvent(new MessageEvent("message", { data })));
    }
  };
}
