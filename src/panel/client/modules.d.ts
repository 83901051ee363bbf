/** Modules that exist only in dsh's page or in the bundle. */

declare module '*.css' {
  const text: string
  export default text
}

/** The part of dsh's component library that the panel uses. The page supplies it, and it has no package to install. */
declare module '@deepseek-ai/dsh-client-ui-primitives' {
  import type { ButtonHTMLAttributes, FC, InputHTMLAttributes, ReactNode } from 'react'

  type ButtonProps = ButtonHTMLAttributes<HTMLButtonElement>
  type Icon = FC<{ size?: number }>

  export const Button: FC<
    ButtonProps & { variant?: 'primary' | 'ghost' | 'outline'; size?: 'md' | 'sm'; icon?: ReactNode }
  >
  export const Pill: FC<ButtonProps & { active?: boolean }>
  export const Input: FC<InputHTMLAttributes<HTMLInputElement> & { icon?: ReactNode }>
  export const StateDot: FC<{ state: 'done' | 'warning' | 'ongoing' | 'error' }>
  export const IconCheckOutline16: Icon
  export const IconChevronLeftOutline14: Icon
  export const IconCloseOutline16: Icon
  export const IconCopyOutline16: Icon
  export const IconRightUpOutline16: Icon
  export const IconSearchOutline16: Icon
  export function writeClipboard(text: string): Promise<boolean>
}
