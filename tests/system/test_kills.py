"""A command that is killed at any of its steps on the disk leaves the old output or the new."""

import os
import shutil
import signal
import sys
from itertools import count

import pytest
from helpers import clinic, saved_model, study_on

import selcp
from selcp.cli.main import main
from selcp.files.atomic import atomically, files_in
from selcp.report.check_folder import write_check

pytestmark = [pytest.mark.faults, pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")]
CHANGES = ("os.rename", "os.link", "os.remove", "os.rmdir", "os.mkdir", "ctypes.dlopen")
OWN = {"notes.txt": b"mine", "tables/by hand.csv": b"a,b", "letters/first.txt": b"Dear"}


def killed_at(step, work):
    """Whether `work`, in a process of its own, had that many steps and was killed at the next."""
    if not (child := os.fork()):
        steps = count()

        def before(event, arguments):
            writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
            if (writes or event in CHANGES) and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(before)
            work()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


def content(folder):
    return {name: (folder / name).read_bytes() for name in files_in(folder)}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    saved_model(*study_on(clinic(), folder)[:2], folder / "model")
    clinic(200, seed=1).to_csv(folder / "new.csv", index=False)
    return folder


@pytest.fixture
def checks(home, tmp_path, monkeypatch):
    """Two checks, and the folder that holds the first beside the user's own files."""
    monkeypatch.setattr(
        "selcp.report.check_page.render_check", lambda found: found.model_id * found.rows
    )
    monkeypatch.setattr("selcp.report.check_folder.draw_figures", lambda found, folder: [])
    old, new = (selcp.load(home / "model").check(clinic(rows, seed=1)) for rows in (100, 200))
    write_check(old, tmp_path / "before")
    (tmp_path / "before/letters").mkdir()
    for name, text in OWN.items():
        (tmp_path / "before" / name).write_bytes(text)
    write_check(new, tmp_path / "after")
    return new, content(tmp_path / "before"), content(tmp_path / "after") | OWN


@pytest.mark.parametrize("earlier", [True, False])
def test_a_killed_check_leaves_the_old_folder_or_the_new(checks, tmp_path, earlier):
    new, before, after = checks
    folder, seen = tmp_path / "work/check", []
    if not earlier:
        before, after = {}, content(tmp_path / "after")
    for step in count(0, 2 if earlier else 1):
        shutil.rmtree(folder, ignore_errors=True)
        if earlier:
            shutil.copytree(tmp_path / "before", folder)
        was_killed = killed_at(step, lambda: write_check(new, folder))
        seen.append([before, after].index(content(folder)))
        write_check(new, folder)
        assert content(folder) == after
        assert list(folder.parent.iterdir()) == [folder]
        if not was_killed:
            break
    assert seen == sorted(seen) and seen.count(0) > 3


def test_the_working_folder_stays_in_place_and_a_kill_there_blocks_nothing(
    checks, tmp_path, monkeypatch
):
    new, _, after = checks
    for step in count(0, 3):
        (folder := tmp_path / str(step)).mkdir()
        (folder / "notes.txt").write_bytes(b"mine")
        monkeypatch.chdir(folder)
        was_killed = killed_at(step, lambda folder=folder: write_check(new, folder))
        write_check(new, folder)
        assert folder.samefile(".")
        assert content(folder).keys() == content(tmp_path / "after").keys() | {"notes.txt"}
        assert content(folder).items() <= after.items()
        if not was_killed:
            break


@pytest.mark.parametrize(("command", "output"), [("predict", "out.csv"), ("recalibrate", "out")])
def test_the_next_command_clears_what_a_killed_one_left(home, tmp_path, command, output):
    def run(folder):
        main([command, str(home / "model"), str(home / "new.csv"), "-o", str(tmp_path / folder)])

    run(f"clean/{output}")
    left = 0
    for step in count():
        if not killed_at(step, lambda step=step: run(f"{step}/{output}")):
            break
        left += any(tmp_path.glob(f"{step}/.partial-*"))
        if not (tmp_path / f"{step}/{output}").exists():
            run(f"{step}/{output}")
        assert content(tmp_path / str(step)) == content(tmp_path / "clean")
    assert left


def test_a_write_that_is_still_going_on_is_left_alone(tmp_path):
    with atomically(tmp_path / "slow") as slow:
        slow.write_text("slow")
        with atomically(tmp_path / "quick") as quick:
            quick.write_text("quick")
    assert content(tmp_path) == {"slow": b"slow", "quick": b"quick"}
