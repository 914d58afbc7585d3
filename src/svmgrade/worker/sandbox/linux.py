"""Confines a worker as far as this system can, and says what was enforced."""

import contextlib
import ctypes
import os
import site
import stat
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from svmgrade.worker.sandbox import seccomp

if sys.platform == "linux":
    import resource

    from landlockpy import AccessFS, AccessNet, Ruleset, Scope

NOBODY = 65534
FILE_LIMIT = 64 * 2**20
_THREAD_MB = 16  # the stack of the thread that keeps time

_LIBRARIES = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib")
_SYSTEM_FILES = (
    "/dev/random",
    "/dev/urandom",
    "/dev/zero",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/sys/devices/system/cpu",
    "/usr/share/fonts",
    "/usr/share/zoneinfo",
)


class Confinement:
    """Says what a worker may read. The warm parent makes it, and each worker applies it."""

    def __init__(self, hidden: Iterable[str], packages: Iterable[str]) -> None:
        python = [sysconfig.get_path("stdlib"), *site.getsitepackages(), *packages]
        self._python = [Path(path).resolve() for path in python if os.access(path, os.F_OK)]
        libraries = [Path(path) for path in (*_LIBRARIES, f"{sys.base_prefix}/lib")]
        # Any installed svmgrade carries the reference, not only the one that is running.
        installed = [folder / "svmgrade" for folder in self._python]
        installed += [p for lib in libraries for p in lib.glob("python*/*-packages/svmgrade")]
        self._hidden = [Path(path).resolve() for path in hidden]
        self._hidden += [path.resolve() / "_course" for path in installed if path.exists()]
        roots = [*self._python, *libraries, *map(Path, _SYSTEM_FILES)]
        self._readable = dict(_without(roots, self._hidden, set()))
        self._can_use_landlock = sys.platform == "linux" and self._try_landlock()

    def apply(self, scratch: Path) -> list[str]:
        enforced: set[str] = set()
        if sys.platform == "linux":
            if os.geteuid() == 0 and self._leave_root(scratch):
                enforced.add("user")
            if self._can_use_landlock:
                with contextlib.suppress(OSError):
                    enforced |= self._landlock(scratch)
            if _drop_capabilities():
                enforced.add("capabilities")
            if seccomp.restrict():
                enforced |= {"network", "signals", "processes"}
            if "files" not in enforced and "user" in enforced and not self._can_enter_hidden():
                enforced.add("files")
        return sorted(enforced)

    def _can_enter_hidden(self) -> bool:
        return any(
            os.access(f"{path}/.", os.X_OK) or os.access(path, os.R_OK) for path in self._hidden
        )

    if sys.platform == "linux":

        def _leave_root(self, scratch: Path) -> bool:
            """Become `nobody`, or the owner of Python's folders if they are closed to others."""
            folders = {folder.stat() for path in self._python for folder in (path, *path.parents)}
            owners = {folder.st_uid for folder in folders if not folder.st_mode & stat.S_IXOTH}
            if 0 in owners or len(owners) > 1:
                return False
            user = owners.pop() if owners else NOBODY
            try:
                os.setgroups([])
                os.setgid(NOBODY)
                os.chown(scratch, user, NOBODY)
                os.setuid(user)
            except OSError:  # a container that maps root alone
                return False
            return True

        def _try_landlock(self) -> bool:
            """Find out in a child process whether what the rules allow can still be used.

            On some file systems it cannot, as under /mnt/c in WSL. Right code would fail there.
            """
            folders = [p for p in self._python if p in self._readable and p.is_dir()]
            with tempfile.TemporaryDirectory(dir=".") as scratch:
                if (child := os.fork()) == 0:
                    try:
                        self._landlock(Path(scratch))
                        for folder in folders:
                            os.scandir(folder).close()
                        Path(scratch, "file").touch()
                        os._exit(0)
                    finally:
                        os._exit(1)
                return os.waitpid(child, 0)[1] == 0

        def _landlock(self, scratch: Path) -> set[str]:
            read = AccessFS.READ_FILE | AccessFS.READ_DIR
            never = AccessFS.EXECUTE | AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK
            with Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as rules:
                rules.allow_path(scratch, rules.handled_fs & ~never)
                rules.allow_path(os.devnull, AccessFS.READ_FILE | AccessFS.WRITE_FILE)
                rights = {"file": AccessFS.READ_FILE, "tree": read, "listing": AccessFS.READ_DIR}
                for path, kind in self._readable.items():
                    with contextlib.suppress(FileNotFoundError, PermissionError):
                        rules.allow_path(path, rights[kind])
                rules.restrict()
                enforced = {
                    "files": True,
                    "network": AccessNet.CONNECT_SEND_UDP in rules.handled_net,
                    "signals": Scope.SIGNAL in rules.scoped,
                }
            return {name for name, holds in enforced.items() if holds}


def _without(
    roots: Iterable[Path], hidden: list[Path], seen: set[Path]
) -> Iterator[tuple[Path, str]]:
    """Yield the paths to allow. Landlock has no way to deny one path, so a folder with a secret
    inside is allowed entry by entry.
    """
    for root in roots:
        with contextlib.suppress(OSError, RuntimeError):
            path = root.resolve(strict=True)
            inside = [secret for secret in hidden if secret.is_relative_to(path)]
            leads_in = root.is_symlink() and any(path.is_relative_to(s) for s in hidden)
            if path in seen or path in hidden or leads_in:
                continue
            seen.add(path)
            if inside:
                yield path, "listing"
                yield from _without(path.iterdir(), hidden, seen)
            else:
                yield path, "tree" if path.is_dir() else "file"


def _drop_capabilities() -> bool:
    header, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    return bool(ctypes.CDLL(None).capset(header, none) == 0)


def limit_resources(memory_mb: int) -> None:
    """Limit memory and file size on Linux. Elsewhere only the judge's watchdog limits memory."""
    if sys.platform == "linux":
        pages = int(Path("/proc/self/statm").read_text(encoding="ascii").split()[5])
        data = pages * resource.getpagesize() + (memory_mb + _THREAD_MB) * 2**20
        limits = {resource.RLIMIT_DATA: data, resource.RLIMIT_FSIZE: FILE_LIMIT}
        for kind, wanted in {**limits, resource.RLIMIT_CORE: 0}.items():
            with contextlib.suppress(ValueError):  # the system's own limit is lower already
                resource.setrlimit(kind, (wanted, wanted))
