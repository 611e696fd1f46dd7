"""Assembles the system-call filters, as classic BPF."""

import errno
import os
import struct
import sys

from seatrial.sandbox.policy import unavailable

# The column of NUMBERS, and the kernel's AUDIT_ARCH value.
MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
NUMBERS = {
    "add_key": (248, 217),
    "bpf": (321, 280),
    "clone": (56, 220),
    "clone3": (435, 435),
    "io_uring_enter": (426, 426),
    "io_uring_register": (427, 427),
    "io_uring_setup": (425, 425),
    "keyctl": (250, 219),
    "mq_open": (240, 180),
    "mq_unlink": (241, 181),
    "msgctl": (71, 187),
    "msgget": (68, 186),
    "msgrcv": (70, 188),
    "msgsnd": (69, 189),
    "perf_event_open": (298, 241),
    "pidfd_getfd": (438, 438),
    "prlimit64": (302, 261),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "ptrace": (101, 117),
    "request_key": (249, 218),
    "semctl": (66, 191),
    "semget": (64, 190),
    "semop": (65, 193),
    "semtimedop": (220, 192),
    "shmat": (30, 196),
    "shmctl": (31, 195),
    "shmget": (29, 194),
    "socket": (41, 198),
    "socketpair": (53, 199),
    "syslog": (103, 116),
    "unshare": (272, 97),
}

# No namespace covers the user's keyrings or the kernel's own records.
SHARED_WITH_HOST = ("add_key", "keyctl", "request_key", "bpf", "perf_event_open", "syslog")
# A filter cannot see what these are asked to do. Libraries fall back when they seem absent.
OPAQUE = ("clone3", "io_uring_setup", "io_uring_enter", "io_uring_register")
DEBUGGING = ("ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd")
IPC = tuple(name for name in NUMBERS if name.startswith(("mq_", "msg", "sem", "shm")))

LOAD, AND, RETURN = 0x20, 0x54, 0x06
IF_EQUAL, IF_AT_LEAST = 0x15, 0x35
ALLOW, FAIL, KILL = 0x7FFF0000, 0x00050000, 0x80000000
# Offsets in struct seccomp_data. Both machines put an argument's low half first.
NUMBER, ARCH, ARGUMENTS = 0, 4, 16
X32_CALLS = 0x40000000

CLONE_NEWUSER = 0x10000000
AF_UNIX, AF_INET, AF_INET6, AF_NETLINK = 1, 2, 10, 16
SOCK_STREAM, SOCK_SEQPACKET, SOCK_TYPE_MASK = 1, 5, 0xF


def namespaced_filter() -> bytes:
    """For a command with namespaces of its own, which confine these socket families but not all."""
    return _assemble({"socket": _only(0, (AF_UNIX, AF_INET, AF_INET6, AF_NETLINK))})


def host_filter() -> bytes:
    """For a command that shares the host's network, processes and IPC objects."""
    return _assemble(
        {
            **dict.fromkeys(("socket", *DEBUGGING, *IPC), _fail(errno.EPERM)),
            # A datagram pair can send to any address. Rust starts processes with a packet pair.
            "socketpair": _only(0, (AF_UNIX,))
            + _only(1, (SOCK_STREAM, SOCK_SEQPACKET), mask=SOCK_TYPE_MASK),
            # Lowering the launcher's limits would stop it from ending the command.
            "prlimit64": _only(0, (0,)),
        }
    )


def _assemble(own_rules: dict[str, list[bytes]]) -> bytes:
    """Each rule either fails its call or falls through to allow it."""
    machine = os.uname().machine
    if machine not in MACHINES or sys.maxsize < 1 << 32:
        raise unavailable(f"the sandbox needs a 64-bit Python on {' or '.join(MACHINES)}")
    column, arch = MACHINES[machine]
    rules = {
        **dict.fromkeys(SHARED_WITH_HOST, _fail(errno.EPERM)),
        **dict.fromkeys(OPAQUE, _fail(errno.ENOSYS)),
        # A new user namespace would hand out capabilities again.
        **dict.fromkeys(("clone", "unshare"), _only(0, (0,), mask=CLONE_NEWUSER)),
        **own_rules,
    }
    program = [
        # Another ABI numbers its calls differently, and would pass every rule.
        *(_op(LOAD, ARCH), _op(IF_EQUAL, arch, then=1), _op(RETURN, KILL)),
        *(_op(LOAD, NUMBER), _op(IF_AT_LEAST, X32_CALLS, otherwise=1), *_fail(errno.ENOSYS)),
    ]
    for name, rule in rules.items():
        program.append(_op(IF_EQUAL, NUMBERS[name][column], otherwise=len(rule) + 1))
        program += [*rule, _op(RETURN, ALLOW)]
    return b"".join([*program, _op(RETURN, ALLOW)])


def _only(argument: int, allowed: tuple[int, ...], mask: int = 0xFFFFFFFF) -> list[bytes]:
    tests = [_op(IF_EQUAL, value, then=len(allowed) - i) for i, value in enumerate(allowed)]
    return [_op(LOAD, ARGUMENTS + 8 * argument), _op(AND, mask), *tests, *_fail(errno.EPERM)]


def _fail(code: int) -> list[bytes]:
    return [_op(RETURN, FAIL | code)]


def _op(code: int, value: int, then: int = 0, otherwise: int = 0) -> bytes:
    """One instruction. `then` and `otherwise` are how many instructions a test skips."""
    return struct.pack("=HBBI", code, then, otherwise, value)
