"""./run, in a copy of its own, with stand-ins for the package manager and the build tools."""

import functools
import hashlib
import http.server
import platform
import shutil
import subprocess
import threading

import pytest

# Called as `NAME env ACTION --prefix FOLDER --file FILE`.
MANAGER = """#!/bin/sh
echo "${0##*/} $2" >> "$LOG"
mkdir -p "$4/bin" "$4/conda-meta"
if [ -n "$INTERRUPT" ]; then touch "$4/debris"; exit 1; fi
cp "$STAND_INS"/* "$4/bin"
cp "$6" "$4/packages"
"""
CMAKE = """#!/bin/sh
echo "cmake $1 $4" >> "$LOG"
if [ "$1" = -S ]; then echo "$@" > "$2/configured"; fi
if [ "$1" = -S ]; then mkdir -p "$2/build/bin"; touch "$2/build/build.ninja"; exit; fi
echo '[0/2] Re-checking globbed directories...'
if [ -n "$BREAK_BUILD" ]; then echo 'a.cpp:1:1: error: no'; exit 1; fi
if [ -e "$2/bin/nir" ]; then echo 'ninja: no work to do.'; exit; fi
echo '[1/1] Linking nir'
cp "$STAND_INS/report" "$2/bin/nir"
"""
REPORT = '#!/bin/sh\nprintf "%s\\n" "$PWD" "$@"\ncat\nexit 7\n'
CTEST = '#!/bin/sh\necho ctest >> "$LOG"\nexit "${CTEST_STATUS:-0}"\n'
PYTEST = '#!/bin/sh\necho pytest >> "$LOG"\nexit "${PYTEST_STATUS:-0}"\n'
SYSTEM_TOOLS = "bash cat chmod cmp cp curl dirname flock head mkdir mv nproc readlink rm sha256sum touch uname wget"


def write_program(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


class Machine:
    """Has only the listed tools, and fetches only from a server of its own on the loopback interface."""

    def __init__(self, root, folder, release_url):
        self.folder, self.checkout, self.tools = folder, folder / "checkout", folder / "tools"
        self.environment = self.checkout / ".env"
        self.checkout.mkdir()
        self.tools.mkdir()
        for name in "run", "environment.yml":
            shutil.copy(root / name, self.checkout)
        for name in SYSTEM_TOOLS.split():
            if found := shutil.which(name):
                (self.tools / name).symlink_to(found)
        for name, text in {"cmake": CMAKE, "report": REPORT, "ctest": CTEST, "pytest": PYTEST}.items():
            write_program(folder / "stand-ins" / name, text)
        self.variables = {
            "PATH": self.tools,
            "LOG": folder / "log",
            "STAND_INS": folder / "stand-ins",
            "NIR_MICROMAMBA_RELEASE": release_url,
        }

    def install(self, manager):
        write_program(self.tools / manager, MANAGER)

    def publish_micromamba(self, checksummed=MANAGER):
        name = "micromamba-linux-" + platform.machine().removeprefix("x86_")
        (self.folder / name).write_text(MANAGER)
        (self.folder / f"{name}.sha256").write_text(hashlib.sha256(checksummed.encode()).hexdigest() + "\n")

    def run(self, *arguments, status=0, **variables):
        self.variables["LOG"].write_text("")
        done = subprocess.run(
            [self.checkout / "run", *arguments],
            env=self.variables | variables,
            cwd=self.folder,
            input="typed\n",
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        self.calls = [line.strip() for line in self.variables["LOG"].read_text().splitlines()]
        return done


@pytest.fixture
def bare_machine(root, tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield Machine(root, tmp_path, f"http://127.0.0.1:{server.server_port}")
        server.shutdown()


@pytest.fixture
def machine(bare_machine):
    bare_machine.install("micromamba")
    return bare_machine


@pytest.mark.parametrize("manager", ["micromamba", "mamba", "conda"])
def test_first_run_sets_up_and_the_second_is_silent(bare_machine, manager):
    bare_machine.install(manager)
    first = bare_machine.run("nir", "a b", "", status=7)
    assert bare_machine.calls == [f"{manager} create", "cmake -S release", "cmake --build nir"]
    assert first.stdout == f"{bare_machine.folder}\na b\n\ntyped\n"
    assert "[1/1] Linking nir" in first.stderr
    assert bare_machine.run("nir", status=7).stderr == ""
    assert bare_machine.calls == ["cmake --build nir"]


def test_the_programs_get_only_their_packages_until_more_are_needed(machine):
    packages, configured = machine.environment / "packages", machine.checkout / "configured"
    machine.run("nir", status=7)
    assert "libonnx" in packages.read_text() and "onnxruntime" not in packages.read_text()
    assert "-DNIR_BUILD_TESTS=OFF" in configured.read_text()
    machine.run("tests")
    assert machine.calls[:2] == ["micromamba update", "cmake -S release"]
    assert packages.read_text() == (machine.checkout / "environment.yml").read_text()
    assert "NIR_BUILD_TESTS" not in configured.read_text()
    machine.run("nir", status=7)
    assert machine.calls == ["cmake --build nir"]


def test_other_programs_need_no_build(machine):
    machine.run("report", status=7)
    assert machine.calls == ["micromamba create"]


@pytest.mark.parametrize("downloader", ["curl", "wget"])
def test_fetches_micromamba(bare_machine, downloader):
    if not shutil.which(downloader):
        pytest.skip(f"there is no {downloader}")
    (bare_machine.tools / {"curl": "wget", "wget": "curl"}[downloader]).unlink(missing_ok=True)
    assert "cannot download" in bare_machine.run("build", status=2).stderr
    bare_machine.publish_micromamba(checksummed="something else")
    assert "checksum" in bare_machine.run("build", status=2).stderr
    assert bare_machine.calls == []
    bare_machine.publish_micromamba()
    bare_machine.run("build")
    assert bare_machine.calls[0] == "micromamba create"


def test_interrupted_creation_starts_over(machine):
    assert "could not create" in machine.run("build", INTERRUPT="1", status=2).stderr
    machine.run("build")
    assert machine.calls[0] == "micromamba create"
    assert not (machine.environment / "debris").exists()


def test_changed_environment_file_updates_until_that_succeeds(machine):
    machine.run("build")
    listed = machine.checkout / "environment.yml"
    listed.write_text(listed.read_text().replace("  - ninja\n", "  - ninja\n  - make\n"))
    machine.run("build", INTERRUPT="1", status=2)
    machine.run("build")
    assert machine.calls == ["micromamba update", "cmake -S release", "cmake --build nir"]


def test_linked_environment_is_left_alone(machine):
    write_program(machine.folder / "elsewhere/report", REPORT)
    (machine.folder / "elsewhere/bin").symlink_to(".")
    machine.environment.symlink_to(machine.folder / "elsewhere")
    machine.run("report", status=7)
    assert machine.calls == []


def test_somebody_elses_dot_env_is_kept(machine):
    machine.environment.write_text("SETTING=1\n")
    assert "not a conda environment" in machine.run("build", status=2).stderr
    assert machine.environment.read_text() == "SETTING=1\n"


def test_path_with_spaces_is_refused(machine):
    machine.checkout = machine.checkout.rename(machine.folder / "my checkout")
    assert "spaces" in machine.run("build", status=2).stderr
    assert machine.calls == []


def test_failed_build_runs_no_stale_program(machine):
    machine.run("build")
    done = machine.run("nir", BREAK_BUILD="1", status=2)
    assert "a.cpp:1:1: error" in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize("failure", [{}, {"CTEST_STATUS": "8"}, {"PYTEST_STATUS": "1"}])
def test_tests_runs_both_suites_and_fails_with_either(machine, failure):
    machine.run("tests", status=len(failure), **failure)
    assert machine.calls[-3:] == ["cmake --build all", "ctest", "pytest"]
