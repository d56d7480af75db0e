"""Take from the worker everything that a student's code has no use for, by the Linux kernel's own means.

Landlock governs files, seccomp the system calls, and rlimits the sizes. The rules are prepared once, in the fork
server, so that a worker only has to switch them on.
"""

import ctypes
import errno
import os
import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from landlock import FSAccess, Ruleset

from grader.sandbox.messages import NO_LANDLOCK, Limits

NOBODY = 65534
SYSTEM_FILES = """/lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /etc/ld.so.cache /usr/share/zoneinfo
    /dev/urandom /proc/cpuinfo /sys/devices/system/cpu"""
# Not among them: sockets, new processes, signals to others, links, and changing a file's owner or mode.
SYSTEM_CALLS = """read write readv writev pread64 pwrite64 lseek close dup dup2 dup3 ftruncate fsync fdatasync
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64 getcwd
    unlink unlinkat mkdir mkdirat rmdir rename renameat renameat2 chdir
    mmap munmap mremap mprotect madvise brk futex rseq set_robust_list sched_yield sched_getaffinity membarrier
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall exit exit_group
    clock_gettime clock_getres gettimeofday time times getrusage nanosleep clock_nanosleep poll ppoll select pselect6
    getpid gettid getuid geteuid getgid getegid getrandom uname sysinfo getrlimit getcpu"""
CLONE_THREAD = 0x10000
FIONCLEX, FIOCLEX = 0x5450, 0x5451
F_SETFL, F_DUPFD_CLOEXEC = 4, 1030


class Confinement:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._files = self._calls = None
        self._in_use = int(Path("/proc/self/statm").read_bytes().split()[0]) * resource.getpagesize()
        self.gaps: list[str] = []
        try:
            self._files = _file_rules(scratch)
        except (OSError, ValueError):  # the bindings' own error message fails on a kernel release such as 6.1.85+
            if not _nobody_is_shut_out():
                self.gaps.append(NO_LANDLOCK)
        try:
            self._calls = _call_rules()
        except (OSError, RuntimeError):
            self.gaps.append("seccomp or its library, libseccomp, is not available")

    def apply(self, limits: Limits) -> None:
        _limit_resources(limits, self._in_use)
        if self._files:
            ctypes.set_errno(0)  # the bindings take any errno for a failure, even a stale one
            self._files.apply()
        elif _nobody_is_shut_out():
            _become_nobody(self._scratch)
        if self._calls:
            self._calls.load()


def _limit_resources(limits: Limits, in_use: int) -> None:
    for kind, limit in (
        (resource.RLIMIT_AS, in_use + limits.memory_mb * 2**20),
        (resource.RLIMIT_FSIZE, limits.scratch_mb * 2**20 + 1),
        (resource.RLIMIT_NOFILE, 32),
        (resource.RLIMIT_CORE, 0),
    ):
        with suppress(ValueError):  # a tighter limit is already in force
            resource.setrlimit(kind, (limit, limit))


def _file_rules(scratch: Path) -> Ruleset:
    rules = Ruleset()
    linked = (target for path in sys.path if path.endswith("-packages") for target in _link_targets(path))
    roots = [Path(os.path.realpath(path)) for path in (*sys.path, *SYSTEM_FILES.split(), sys.base_prefix + "/lib")]
    roots = [root for root in dict.fromkeys(roots) if root.exists()]
    copies = (copy for root in roots for copy in root.glob("python3*/*-packages/grader"))
    hidden = {Path(__file__).resolve().parents[1], *copies, *(root / "grader" for root in roots if root.is_dir())}
    hidden = {path.resolve() for path in hidden if path.exists()}
    for root in (*roots, *(path for path in linked if path.exists() and hidden.isdisjoint(path.parents))):
        if root.is_dir():
            rules.allow(root, rules=FSAccess.READ_DIR)
        rules.allow(*_all_but(hidden, root), rules=FSAccess.READ_FILE)
    change = FSAccess.READ_FILE | FSAccess.WRITE_FILE | (FSAccess.TRUNCATE & rules.restrict_rules)
    rules.allow("/dev/null", rules=change)
    arrange = FSAccess.MAKE_REG | FSAccess.REMOVE_FILE | FSAccess.MAKE_DIR | FSAccess.REMOVE_DIR
    rules.allow(scratch, rules=change | arrange | FSAccess.READ_DIR | (FSAccess.REFER & rules.restrict_rules))
    return rules


def _link_targets(folder: str) -> Iterator[Path]:
    """Where the packages in a folder really are, if they are installed as links, as Nix, Spack and uv may do.
    Going through every file would be slow, so one file of each package speaks for the rest."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                yield Path(os.path.realpath(entry))
            elif entry.is_dir() and entry.name != "__pycache__":
                sample = os.path.join(entry, "METADATA" if entry.name.endswith("-info") else "__init__.py")
                is_link = os.path.islink(sample)
                if is_link and (home := Path(os.path.realpath(sample)).parent).name == entry.name:
                    yield home
                elif is_link or not os.path.exists(sample):
                    yield from _link_targets(entry.path)


def _all_but(hidden: set[Path], root: Path) -> Iterator[str]:
    """Landlock can only allow, so a folder is hidden by allowing each of its neighbours."""
    if root in hidden:
        return
    above = {str(parent) for path in hidden for parent in (path, *path.parents)}
    if str(root) not in above:
        yield str(root)
        return
    for entry in os.scandir(root):
        if entry.path in above:
            yield from _all_but(hidden, Path(entry.path))
        elif not entry.is_symlink():
            yield entry.path


def _call_rules() -> Any:
    import pyseccomp as seccomp  # raises where libseccomp is absent

    if seccomp.get_api() < 2:
        raise RuntimeError("the kernel has no seccomp")
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

    def allow(call: str, *conditions: object) -> None:
        rules.add_rule(seccomp.ALLOW, call, *conditions)

    for call in SYSTEM_CALLS.split():
        allow(call)
    for call, flags in (("open", 1), ("openat", 2)):  # older Landlock lets a read-only open truncate
        for mask, value in ((os.O_TRUNC, 0), (os.O_ACCMODE, os.O_WRONLY), (os.O_ACCMODE, os.O_RDWR)):
            allow(call, seccomp.Arg(flags, seccomp.MASKED_EQ, mask, value))
    allow("clone", seccomp.Arg(0, seccomp.MASKED_EQ, CLONE_THREAD, CLONE_THREAD))
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")  # its flags cannot be inspected; libc then uses clone
    allow("prlimit64", seccomp.Arg(2, seccomp.EQ, 0))
    for command in (*range(F_SETFL + 1), F_DUPFD_CLOEXEC):  # F_SETOWN could signal another process
        allow("fcntl", seccomp.Arg(1, seccomp.EQ, command))
    for command in (FIONCLEX, FIOCLEX):
        allow("ioctl", seccomp.Arg(1, seccomp.EQ, command))
    return rules


def _nobody_is_shut_out() -> bool:
    """Whether file permissions can stand in for Landlock: we are root, and only root can read the grader."""
    package = Path(__file__).parents[1].stat()
    return os.geteuid() == 0 and package.st_uid == 0 and not package.st_mode & 0o077


def _become_nobody(scratch: Path) -> None:
    os.chown(scratch, NOBODY, NOBODY)
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)
