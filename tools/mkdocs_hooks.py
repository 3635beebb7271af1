"""Makes the README the manual's first page, and the changelog its last."""

from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[1]


def on_files(files, config):
    for source, page in (('README.md', 'index.md'), ('CHANGELOG.md', 'changelog.md')):
        text = (ROOT / source).read_text('utf-8')
        text = text.replace('](docs/', '](').replace('](CHANGELOG.md', '](changelog.md')
        files.append(File.generated(config, page, content=text))


def on_page_markdown(markdown, **_):
    return markdown.replace('](../CHANGELOG.md', '](changelog.md')
