/**
 * A seccomp filter, in classic BPF, that blocks the system calls which could escape a sandbox's namespaces or
 * limits.
 */
import { constants } from 'node:os'

const { EAFNOSUPPORT, ENOSYS, EOPNOTSUPP } = constants.errno

/** From the kernel's `audit.h`, and its table of calls for each architecture. */
const ARCHITECTURES: Partial<Record<NodeJS.Architecture, Architecture>> = {
  x64: { id: 0xc000003e, socket: 41, fallocate: 285, keys: [248, 249, 250] },
  arm64: { id: 0xc00000b7, socket: 198, fallocate: 47, keys: [217, 218, 219] },
}
const IO_URING_SETUP = 425
const AF_VSOCK = 40
/** On x86-64, the x32 ABI offers every call again under numbers from here on. */
const X32_CALLS = 0x40000000

interface Architecture {
  readonly id: number
  readonly socket: number
  readonly fallocate: number
  readonly keys: readonly number[]
}

type Instruction = readonly [code: number, skipIfTrue: number, skipIfFalse: number, operand: number]

const OFFSETS = { call: 0, architecture: 4, firstArgument: 16 }
const load = (field: keyof typeof OFFSETS): Instruction => [0x20, 0, 0, OFFSETS[field]]
const skipIfEqual = (value: number): Instruction => [0x15, 1, 0, value]
const skipUnlessEqual = (value: number, count = 1): Instruction => [0x15, 0, count, value]
const skipIfBelow = (value: number): Instruction => [0x35, 0, 1, value]
const fail = (errno: number): Instruction => [0x06, 0, 0, 0x00050000 | errno]
const ALLOW: Instruction = [0x06, 0, 0, 0x7fff0000]

/** `undefined` on an architecture whose numbers are not listed. */
export function systemCallFilter(): Buffer | undefined {
  const calls = ARCHITECTURES[process.arch]
  if (!calls) return undefined
  const refuse = (call: number, errno: number) => [skipUnlessEqual(call), fail(errno)]
  const program = [
    [load('architecture'), skipIfEqual(calls.id), fail(ENOSYS)],
    [load('call'), skipIfBelow(X32_CALLS), fail(ENOSYS)],
    // `fallocate` could fill the disk between two checks of the quota. Programs fall back on plain writes.
    refuse(calls.fallocate, EOPNOTSUPP),
    // The sandbox would inherit the node's keyring, and io_uring makes calls that this filter cannot see.
    ...[...calls.keys, IO_URING_SETUP].map((call) => refuse(call, ENOSYS)),
    // vsock reaches a virtual machine's host, and network namespaces do not confine it.
    [skipUnlessEqual(calls.socket, 3), load('firstArgument'), ...refuse(AF_VSOCK, EAFNOSUPPORT)],
    [ALLOW],
  ]
  return Buffer.concat(program.flat().map(encode))
}

function encode([code, skipIfTrue, skipIfFalse, operand]: Instruction): Buffer {
  const bytes = Buffer.from([code, 0, skipIfTrue, skipIfFalse, 0, 0, 0, 0])
  bytes.writeUInt32LE(operand, 4)
  return bytes
}
