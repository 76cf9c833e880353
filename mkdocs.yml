# Read by zensical; `make docs` builds the site.
site_name: cutpoints
site_dir: build/site
use_directory_urls: false # So that the pages open from a folder, with no server.

theme:
  font: false # The default fonts come from another host.
  features: [content.code.copy, navigation.footer, navigation.sections]

extra_css: [site.css]

markdown_extensions:
  - tables
  - toc: { permalink: true }
  - pymdownx.highlight
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [manual/reference.py]
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_", "!^(blocks|caution|save)$"] # Result shows the last two for all.
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Start: index.md
  - Tutorials:
      - One attitude: tutorial-attitudes.md
      - A vignette study: tutorial-vignettes.md
      - A questionnaire: tutorial-questionnaire.md
      - A national survey: tutorial-survey.md
      - A trial: tutorial-trial.md
      - An export: tutorial-export.md
      - other-tools.md
  - Data: [files.md, data.md, shares.md, surveys.md, power.md, small-samples.md, large-data.md]
  - Models: [models.md, bayes.md, multilevel.md, graded.md, questionnaires.md]
  - Effects and checks: [effects.md, checking.md, testing.md]
  - Vignettes: [vignettes.md, assumptions.md, ranks.md]
  - Sharing: [tables.md, report.md, integrations.md]
  - Reference:
      - api.md
      - api-results.md
      - api-plots.md
      - api-types.md
      - command-line.md
      - limits.md
  - About: [performance.md, known-truth.md, contributing.md]
