"""Builds the manual: `reference` writes docs/reference/, and `site` holds the hooks that mkdocs.yml names."""
