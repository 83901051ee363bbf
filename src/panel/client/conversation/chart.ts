/** The conversation machine, cut down to what the panel draws. The build reads it from the machine. */

export interface ChartState {
  readonly name: string
  readonly description?: string
  readonly children: readonly ChartState[]
}

/** Stands for every transition from within one of a region's states into another. They are given by index. */
export interface Arrow {
  readonly from: number
  readonly to: number
}

export type Chart = Record<'task' | 'agent', { states: readonly ChartState[]; arrows: readonly Arrow[] }>
