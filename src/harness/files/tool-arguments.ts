/** Reads a tool call's arguments, which the model wrote and which may have any shape. */
import type { ToolExecution } from '@deepseek-ai/dsh-tools'
import { WRITERS } from './file-use.ts'

export function argumentOf(exec: ToolExecution, name: string): unknown {
  return Reflect.get(Object(exec.arguments), name)
}

/** The path that the call names, if its tool is one that writes a file. */
export function pathWrittenBy(exec: ToolExecution): string | undefined {
  const path = argumentOf(exec, WRITERS.get(exec.name) ?? '')
  return typeof path === 'string' ? path : undefined
}
