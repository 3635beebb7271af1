site_name: mmvi2clr
theme: {name: readthedocs, highlightjs: false}
use_directory_urls: false  # so that the site opens from the disk
hooks: [tools/reference.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: null
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
validation: {anchors: warn, omitted_files: warn}
nav:
  - index.md
  - Tutorials: [tutorial.md, pretraining.md, recordings.md]
  - How-to: [data.md, runs.md, scaling.md, report.md, sorting.md, encoders.md, finetuning.md,
             backbones.md, extending.md, troubleshooting.md]
  - Reference: [commands.md, configs.md, api.md, formats.md, architecture.md]
  - Method: [method.md, results.md, clustering.md]
