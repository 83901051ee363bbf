/** The machines, cut down to what the panel draws. The build reads these charts from the machines. */

export interface ChartState {
  readonly name: string
  /** The states directly within it. Deeper ones are not drawn. */
  readonly children: readonly string[]
}

/** Stands for every transition from within one of a region's states into another. They are given by index. */
export interface Arrow {
  readonly from: number
  readonly to: number
}

export interface Chart {
  readonly states: readonly ChartState[]
  readonly arrows: readonly Arrow[]
}

/** The conversation's regions, then the supervisor's. */
export type Region = 'task' | 'agent' | 'node' | 'drain' | 'hub'
