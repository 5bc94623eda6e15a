"""MkDocs hooks, which let pages that are written for the repository serve as a site."""
