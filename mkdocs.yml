# `make docs` builds the manual into site/. Paths below are the repository's own: see manual/site/repository.py.
site_name: bandit-lab
site_description: A reproducible experiment harness for contextual bandits
use_directory_urls: false

theme:
  name: material
  font: false  # The site loads nothing from other hosts.
  features: [navigation.sections, navigation.footer, content.code.copy, search.highlight, toc.follow]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}
extra_css: [manual/site/style.css]
extra:
  polyfills: [manual/site/iframe-worker.js]

plugins:
  - search:
      # A dot parts words too, so that `baseline` finds `evaluate.baseline`.
      separator: '[\s\-,:=()\[\]"/]+|\.(?!\d)'
  - offline
hooks:
  - manual/site/repository.py
  - manual/site/maths.py

# A file from outside docs/ may be reached by links alone. The hook requires a place in `nav` for every other page.
not_in_nav: |
  *

validation:
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - sane_lists
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.arithmatex: {generic: true, inline_syntax: [dollar], block_syntax: [dollar]}
  - toc:
      permalink: true
      toc_depth: 3
      # Headings get the anchors that GitHub gives them.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

nav:
  - Home: README.md
  - Getting started: docs/getting-started.md
  - Guides:
      - For researchers:
          - Algorithms and environments: docs/algorithms.md
          - Comparing algorithms: docs/comparing.md
          - A bake-off on real data: docs/bakeoff.md
          - Deep tails: docs/deep-tails.md
          - Extending: docs/extending.md
          - The studies: docs/studies.md
          - The ledger of claims: results/README.md
      - For practitioners:
          - Logs: docs/logs.md
          - Evaluating a policy: docs/evaluation.md
          - The audit: docs/audit.md
          - Forecasts: docs/forecast.md
          - Agents: docs/agents.md
      - For both:
          - Configuration: docs/configuration.md
          - Python: docs/python.md
          - Reproducibility: docs/reproducibility.md
          - Notebooks: notebooks/README.md
  - Reference:
      - docs/reference/algorithms.md
      - docs/reference/environments.md
      - docs/reference/keys.md
      - docs/reference/python.md
      - Changelog: CHANGELOG.md
  - Internals:
      - Architecture: docs/architecture.md
      - The compiler: docs/compiler.md
      - Performance: docs/performance.md
      - Contributing: CONTRIBUTING.md
