"""The commands that the manual shows with a prompt."""

import re

from lab import paths

HOSTS = {"node": "n1", "login": "head"}
USERS = {"#": "root", "$": "alice"}
# The guest suite `packages` runs these, since they change the system.
PROCEDURES = [
    ("install.md", "From packages"),
    ("install.md", "Set up"),
    ("install.md", "Go back to 1.1.0"),
    ("operating.md", "Upgrade cosched"),
    ("operating.md", "Upgrade Slurm"),
    ("operating.md", "Retire it"),
]
# test_site_path.py runs these, in their order.
SITE_PATH = [("site.md", "Watch"), ("site.md", "Try"), ("site.md", "Keep")]


def broken_links(pages):
    broken = []
    for page in pages:
        for file, heading in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / file if file else page
            text = target.read_text() if heading and target.exists() else ""
            titles = re.findall(r"^#+ (.*)", text, re.M)
            anchors = {re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in titles}
            if not target.exists() or (heading and heading not in anchors):
                broken.append((page.name, file, heading))
    return broken


def texts():
    """The text under each page and heading."""
    return {
        (page.name, section.partition("\n")[0]): section
        for page in sorted((paths.CHECKOUT / "docs").glob("*.md"))
        for section in re.split(r"^#+ ", page.read_text(), flags=re.M)
    }


def commands(text):
    """A list of (host, user, command)."""
    found = re.findall(r"^ {4,}(node|login)([#$]) (.*)", text, re.M)
    return [(HOSTS[host], USERS[sign], command) for host, sign, command in found]


def sections():
    """The commands of each page and heading that has any."""
    return {place: commands(text) for place, text in texts().items() if commands(text)}
