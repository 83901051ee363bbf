/** Resolves links to find a path's real location. Synchronous, because dsh's tool guards are. */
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
 * The real location of a path, if that is inside the directory. Node resolves `..` before links and the system
 * after them. Tools use either, so both readings must be inside.
 */
export function resolveInside(directory: string, path: string): string | undefined {
  const literal = isAbsolute(path) ? path : directory + sep + path
  try {
    const root = realLocation(directory)
    const readings = [join(literal), literal].map(realLocation)
    return readings.every((reading) => contains(root, reading)) ? readings[0] : undefined
  } catch {
    // A path that cannot be resolved is treated as outside.
    return undefined
  }
}

/**
 * Makes a file name safe. It keeps letters and digits of any script, and shortens from the front to keep the
 * extension.
 */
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
