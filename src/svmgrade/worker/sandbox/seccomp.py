"""A seccomp filter for what Landlock does not cover, or covers only on the newest kernels.

It refuses new processes, sockets, signals to others, and changes to a file's mode, owner or times.
"""

import ctypes
import errno
import os
import platform
import struct

# The numbers on x86-64 and on ARM64, where some of the older calls do not exist.
_REFUSED = {
    "fork": (57, None), "vfork": (58, None), "execve": (59, 221), "execveat": (322, 281),
    "socket": (41, 198), "io_uring_setup": (425, 425),
    "tkill": (200, 130), "pidfd_open": (434, 434), "pidfd_send_signal": (424, 424),
    "ptrace": (101, 117), "process_vm_readv": (310, 270), "process_vm_writev": (311, 271),
    "setpriority": (141, 140), "ioprio_set": (251, 30),
    "chmod": (90, None), "fchmod": (91, 52), "fchmodat": (268, 53), "fchmodat2": (452, 452),
    "chown": (92, None), "fchown": (93, 55), "lchown": (94, None), "fchownat": (260, 54),
    "utime": (132, None), "utimes": (235, None), "futimesat": (261, None), "utimensat": (280, 88),
    "setxattr": (188, 5), "lsetxattr": (189, 6), "fsetxattr": (190, 7), "setxattrat": (463, 463),
    "removexattr": (197, 14), "lremovexattr": (198, 15), "fremovexattr": (199, 16),
    "removexattrat": (466, 466), "file_setattr": (469, 469), "truncate": (76, 45),
    "memfd_create": (319, 279), "shmget": (29, 194), "msgget": (68, 186), "semget": (64, 190),
    "add_key": (248, 217), "keyctl": (250, 219), "unshare": (272, 97),
}  # fmt: skip
# Allowed when the first argument is the worker itself. Its process group holds nobody else.
_ON_ITSELF = {
    "kill": (62, 129), "tgkill": (234, 131), "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240), "prlimit64": (302, 261), "sched_setaffinity": (203, 122),
    "sched_setscheduler": (144, 119), "sched_setattr": (314, 274),
}  # fmt: skip
_CLONE, _CLONE3, _CLONE_THREAD = (56, 220), 435, 0x10000
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_OTHER_ABI = 0x40000000

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_BITS, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW = (_RETURN, 0, 0, 0x7FFF0000)
_REFUSE = (_RETURN, 0, 0, 0x50000 | errno.EPERM)
_UNKNOWN = (_RETURN, 0, 0, 0x50000 | errno.ENOSYS)
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _MODE_FILTER = 22, 38, 2


def restrict() -> bool:
    """Put the filter on this process. Return False if this machine cannot do that."""
    if platform.machine() not in _MACHINES or struct.calcsize("P") != 8:
        return False
    steps = _steps(*_MACHINES[platform.machine()])
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
    return not (
        prctl(_PR_SET_NO_NEW_PRIVS, word(1), word(0), word(0), word(0))
        or prctl(_PR_SET_SECCOMP, word(_MODE_FILTER), program, word(0), word(0))
    )


def _steps(column: int, architecture: int) -> list[tuple[int, int, int, int]]:
    """Build the filter. A step is (operation, steps to skip if true, and if false, operand)."""
    steps = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, architecture), _REFUSE]
    steps += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _OTHER_ABI), _REFUSE]
    for numbers in _REFUSED.values():
        if (number := numbers[column]) is not None:
            steps += [(_IF_EQUAL, 0, 1, number), _REFUSE]
    for numbers in _ON_ITSELF.values():
        steps += [(_IF_EQUAL, 0, 5, numbers[column] or 0), (_LOAD, 0, 0, _FIRST_ARGUMENT)]
        steps += [(_IF_EQUAL, 2, 0, os.getpid()), (_IF_EQUAL, 1, 0, 0), _REFUSE, _ALLOW]
    # Threads are fine. clone3 hides its flags from a filter, so libc is sent back to clone.
    steps += [(_IF_EQUAL, 0, 1, _CLONE3), _UNKNOWN]
    steps += [(_IF_EQUAL, 0, 3, _CLONE[column]), (_LOAD, 0, 0, _FIRST_ARGUMENT)]
    return [*steps, (_IF_BITS, 1, 0, _CLONE_THREAD), _REFUSE, _ALLOW]
