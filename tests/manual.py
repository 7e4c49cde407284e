"""The commands that the manual shows with a prompt."""

import re

from lab import paths

HOSTS = {"node": "n1", "login": "head"}
USERS = {"#": "root", "$": "alice"}
# The guest suite `packages` runs these, since they change the system.
PROCEDURES = [
    ("install.md", "From packages"),
    ("install.md", "Set up"),
    ("operating.md", "Roll out on some nodes first"),
    ("operating.md", "Upgrade Slurm"),
    ("operating.md", "Retire it"),
]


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


def sections():
    """For each page and heading that has any, a list of (host, user, command)."""
    found = {}
    for page in sorted((paths.CHECKOUT / "docs").glob("*.md")):
        for section in re.split(r"^#+ ", page.read_text(), flags=re.M):
            for host, sign, command in re.findall(r"^ {4,}(node|login)([#$]) (.*)", section, re.M):
                place = page.name, section.partition("\n")[0]
                found.setdefault(place, []).append((HOSTS[host], USERS[sign], command))
    return found
