"""Runs the code that the docs show, and follows their links. docs/testing.md gives the tags of a block."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass

import pytest
from conftest import PREFIX, ROOT

PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
FENCE = re.compile(r"^ *```(.*)\n((?:.*\n)*?) *```$", re.MULTILINE)
HEADERS = "".join(f"#include <{name}>\n" for name in ("gridfold/c_api.h", "gridfold/gridfold.h", "iostream"))
HEADERS += "namespace gf = gridfold;\n"
COMPILE = "c++ -std=c++20 fragments.cpp -Iinclude -Lbuild/lib -lgridfold -Wl,-rpath,$PWD/build/lib"
BREAK = "<next block>"


@dataclass
class Block:
    language: str
    tags: dict
    text: str
    output: str = "..."


def blocks_of(page):
    blocks = []
    for info, text in FENCE.findall(page.read_text()):
        language, *tags = info.split() or [""]
        if language == "output":
            blocks[-1].output = text
        else:
            blocks.append(Block(language, dict(tag.partition("=")[::2] for tag in tags), text))
    return blocks


def squeezed(text):
    return " ".join(text.split())


def matches(wanted, text):
    return re.fullmatch(
        ".*".join(re.escape(part.strip()) for part in squeezed(wanted).split("...")), squeezed(text)
    )


class Reader:
    """Goes down a page in a folder that looks like a built checkout."""

    def __init__(self, folder, with_gpu):
        self.folder, self.with_gpu = folder, with_gpu
        for name in ("examples", "include", "sweeps", "tests"):
            (folder / name).symlink_to(ROOT / name)
        (folder / "build").symlink_to(PREFIX)

    def shell(self, script):
        variables = {
            "PATH": f"{PREFIX}/bin:{os.environ['PATH']}",
            "GRIDFOLD_CACHE_DIR": f"{self.folder}/cache",
        }
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=self.folder,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return done.returncode, done.stdout

    def run(self, script):
        status, output = self.shell(script)
        assert status == 0, f"{script}\n{output}"
        return output

    def can_run(self, block):
        return self.with_gpu or "gpu" not in block.tags

    def check_options(self, text):
        """For commands that cannot be run here: each must exist, with the options that it is given."""
        for command, rest in re.findall(r"gridfold (\w+)(.*(?:\n+ .*)*)", text):
            known = self.run(f"gridfold {command}{' fill' if rest.startswith(' fill') else ''} --help")
            assert set(re.findall(r"--[\w-]+", rest)) <= set(re.findall(r"--[\w-]+", known)), command
        for command in re.findall(r"\./dev (\w+)", text):
            assert f"\n  {command} " in self.run(f"{ROOT}/dev help")

    def check_fragments(self, blocks):
        """Each is a scope inside the last, so it sees the earlier names and may hide them."""
        body, scopes = "", 0
        for block in blocks:
            text = re.sub(r"^(#include|namespace gf).*", "", block.text, flags=re.MULTILINE)
            if self.can_run(block):
                body, scopes = f"{body}{{\n{text}", scopes + 1
            else:
                body += f"if (false) {{\n{text}}}\n"
            body += f'std::cout << "{BREAK}";\n'
        (self.folder / "fragments.cpp").write_text(f"{HEADERS}int main() {{\n{body}{'}' * scopes}}}\n")
        outputs = self.run(f"{COMPILE} && ./a.out").split(BREAK)
        for block, output in zip(blocks, outputs[:-1], strict=True):
            assert not self.can_run(block) or matches(block.output, output), output

    def check_script(self, blocks):
        """One that needs a GPU must still be Python."""
        for block in blocks:
            compile(block.text, "<block>", "exec")
        runnable = [block for block in blocks if self.can_run(block)]
        (self.folder / "page.py").write_text("".join(f"{block.text}print({BREAK!r})\n" for block in runnable))
        outputs = self.run(f"{sys.executable} -B page.py").split(BREAK)
        for block, output in zip(runnable, outputs[:-1], strict=True):
            assert matches(block.output, output), output

    def read(self, page):
        fragments, script = [], []
        for block in blocks_of(page):
            if "from" in block.tags:
                assert matches(f"...{block.text}...", (ROOT / block.tags["from"]).read_text()), block.text
            elif "file" in block.tags:
                (self.folder / block.tags["file"]).write_text(block.text)
            elif block.language == "cpp":
                fragments.append(block)
            elif block.language == "python":
                script.append(block)
            elif block.language == "usage" or "checkout" in block.tags or not self.can_run(block):
                self.check_options(block.text)
            elif block.language == "sh":
                status, output = self.shell(block.text)
                assert status == (1 if "fails" in block.tags else 0), f"{block.text}\n{output}"
                assert matches(block.output, output), output
            else:
                assert block.language == "text", f"nothing checks this block:\n{block.text}"
        if fragments:
            self.check_fragments(fragments)
        if script:
            self.check_script(script)


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=name_of)
def test_the_code_on_a_page_works(page, tmp_path):
    Reader(tmp_path, with_gpu=False).read(page)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if any("gpu" in b.tags for b in blocks_of(p))], ids=name_of
)
def test_the_code_on_a_page_works_on_a_gpu(page, gridfold, tmp_path_factory):
    if not gridfold.json("devices")["devices"]:
        pytest.skip("this machine has no GPU")
    Reader(tmp_path_factory.mktemp("page"), with_gpu=True).read(page)


@pytest.mark.parametrize(
    "block",
    [
        "sh\necho 12\n```\n```output\n1",
        "sh\nfalse\ntrue",
        "python\nprint(12)\n```\n```output\n1",
        "cpp gpu\ngf::no_such_function();",
        "cpp from=examples/drawdown.cpp\nnot in that file",
        "usage\ngridfold run --no-such-option",
        "\nno tag",
    ],
)
def test_a_wrong_page_is_noticed(block, tmp_path):
    (tmp_path / "page.md").write_text(f"```{block}\n```\n")
    with pytest.raises(AssertionError):
        Reader(tmp_path, with_gpu=False).read(tmp_path / "page.md")


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_and_paths_lead_somewhere():
    folders = "analysis|bench|capi|codegen|examples|include|ir|python|runtime|support|sweeps|tests|tools"
    linked = {ROOT / "README.md"}
    for page in PAGES:
        prose = FENCE.sub("", page.read_text())
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", prose)):
            target = (page.parent / path).resolve() if path else page
            assert target.exists() and (not anchor or anchor in anchors_of(target)), (page, path, anchor)
            linked.add(target)
        for path in re.findall(rf"`((?:{folders})/[\w/.-]*)`", prose):
            assert (ROOT / path).exists(), (page, path)
    assert linked >= set(PAGES)
