/** Where a path really leads. Synchronous, because dsh's tool guards are. */
import { lstatSync, realpathSync } from 'node:fs'
import { basename, dirname, isAbsolute, join, relative, sep, win32 } from 'node:path'

/** Resolves the links in as much of an absolute path as exists. Throws for a link that leads nowhere. */
export function realLocation(path: string): string {
  const missing: string[] = []
  let existing = path
  while (!lstatSync(existing, { throwIfNoEntry: false }) && existing !== dirname(existing)) {
    missing.unshift(basename(existing))
    existing = dirname(existing)
  }
  return join(realpathSync.native(existing), ...missing)
}

/** Both paths must be real locations. A directory contains itself. */
export function contains(directory: string, path: string): boolean {
  const way = relative(directory, path)
  return way.split(sep)[0] !== '..' && !isAbsolute(way)
}

export function overlap(a: string, b: string): boolean {
  return contains(a, b) || contains(b, a)
}

/**
 * The real location of a path, if that lies in the directory. After a link, `..` means one place to
 * Node and another to the system, and tools use either, so both must lie inside.
 */
export function resolveInside(directory: string, path: string): string | undefined {
  const literal = isAbsolute(path) ? path : directory + sep + path
  try {
    const root = realLocation(directory)
    const readings = [join(literal), literal].map(realLocation)
    return readings.every((reading) => contains(root, reading)) ? readings[0] : undefined
  } catch {
    // A path that cannot be followed is not known to lie inside.
    return undefined
  }
}

/** Keeps letters and digits of any script, and the end of a long name, where its extension is. */
export function safeName(name: string): string {
  const plain = win32
    .basename(name)
    .normalize('NFC')
    .replaceAll(/[^\p{L}\p{M}\p{N}_.-]+/gu, '_')
  return Array.from(plain.slice(-120))
    .slice(-60)
    .join('')
    .replace(/^[.-]+/u, '')
}
