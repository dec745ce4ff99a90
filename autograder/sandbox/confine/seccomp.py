"""The system calls that student code may make. Any other fails with EPERM."""

import ctypes
import errno
import fcntl
import os
import socket
import struct
import tempfile
import termios

from autograder.sandbox.confine.landlock import libc_call

_MEMORY = "brk mmap munmap mremap mprotect madvise mbind msync"
_DESCRIPTORS = """read write readv writev pread64 pwrite64 lseek close dup dup2 dup3 ftruncate
    fsync fdatasync getdents getdents64 poll ppoll select pselect6 sendto recvfrom sendfile
    fadvise64 fstatfs pipe pipe2 eventfd2 epoll_create1 epoll_ctl epoll_wait epoll_pwait getsockname
    getpeername getsockopt shutdown"""
# Landlock decides where the second row works.
_PATHS = """stat fstat lstat newfstatat statx access faccessat faccessat2 readlink readlinkat getcwd
    statfs chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2"""
_TIME = """clock_gettime clock_getres gettimeofday time times nanosleep clock_nanosleep pause
    alarm setitimer getitimer"""
_SELF = """exit exit_group futex set_robust_list rseq sched_yield sched_getaffinity getcpu
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall getrandom getrusage
    getpid gettid getuid geteuid getgid getegid getrlimit uname sysinfo umask getppid getgroups"""

# Not F_SETOWN or FIOASYNC, which send signals, nor leases, which stall other processes.
_FCNTL = ("F_GETFD", "F_SETFD", "F_GETFL", "F_SETFL", "F_DUPFD", "F_DUPFD_CLOEXEC", "F_GETLK")
_EXTENDED_ATTRIBUTES = "listxattr llistxattr flistxattr getxattr lgetxattr fgetxattr"
_IOCTL = ("FIOCLEX", "FIONCLEX", "FIONBIO", "TCGETS", "TIOCGWINSZ")
_CLONE_THREAD = 0x10000
_FICLONE = 0x40049409
_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 22, 2


class Filter:
    """Compiled once by libseccomp, so that each process only has to load it."""

    def __init__(self) -> None:
        self._code = ctypes.create_string_buffer(code := _compile())
        self._program = struct.pack("HP", len(code) // 8, ctypes.addressof(self._code))

    def enforce(self) -> None:
        libc_call("prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, self._program, 0, 0)


def _compile() -> bytes:
    import pyseccomp  # only on Linux, and it raises where libseccomp is missing

    rules = pyseccomp.SyscallFilter(pyseccomp.ERRNO(errno.EPERM))

    def add(name: str, *conditions: object, action: int = pyseccomp.ALLOW) -> None:
        if pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name) >= 0:
            rules.add_rule(action, name, *conditions)

    def bits(argument: int, mask: int, value: int) -> object:
        return pyseccomp.Arg(argument, pyseccomp.MASKED_EQ, mask, value)

    for name in " ".join([_MEMORY, _DESCRIPTORS, _PATHS, _TIME, _SELF]).split():
        add(name)
    # O_TRUNC without write access truncates too, and Landlock sees that only from ABI 3.
    for name, flags in (("open", 1), ("openat", 2)):
        add(name, bits(flags, os.O_TRUNC, 0))
        for access in (os.O_WRONLY, os.O_RDWR):
            add(name, bits(flags, os.O_ACCMODE, access))
    for name, module, commands in (("fcntl", fcntl, _FCNTL), ("ioctl", termios, _IOCTL)):
        for command in commands:
            add(name, pyseccomp.Arg(1, pyseccomp.EQ, getattr(module, command)))
    # A lock could stall another process too. Alone in its folder, this one need only hear "yes".
    add("flock", action=pyseccomp.ERRNO(0))
    for lock in (fcntl.F_SETLK, fcntl.F_SETLKW):
        add("fcntl", pyseccomp.Arg(1, pyseccomp.EQ, lock), action=pyseccomp.ERRNO(0))
    for name in _EXTENDED_ATTRIBUTES.split():
        add(name, action=pyseccomp.ERRNO(errno.ENOTSUP))
    # With these errors, and no others, Python goes on to copy a file by reading and writing it.
    add("ioctl", pyseccomp.Arg(1, pyseccomp.EQ, _FICLONE), action=pyseccomp.ERRNO(errno.ENOTSUP))
    add("copy_file_range", action=pyseccomp.ERRNO(errno.EXDEV))
    # For asyncio. Unlike a datagram socket, one of a connected pair can be aimed at nothing else.
    unix = pyseccomp.Arg(0, pyseccomp.EQ, socket.AF_UNIX)
    add("socketpair", unix, bits(1, 0xF, socket.SOCK_STREAM))
    add("prlimit64", pyseccomp.Arg(0, pyseccomp.EQ, 0))
    # Threads, but no processes. clone3 hides its flags in memory; on ENOSYS glibc uses clone.
    add("clone", bits(0, _CLONE_THREAD, _CLONE_THREAD))
    add("clone3", action=pyseccomp.ERRNO(errno.ENOSYS))

    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()
