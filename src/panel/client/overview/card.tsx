import type { ReactNode } from 'react'

export function Card({ title, aside, children }: { title: string; aside: ReactNode; children: ReactNode }) {
  return (
    <section className="card" aria-label={title}>
      <header>
        <h3>{title}</h3>
        {aside}
      </header>
      {children}
    </section>
  )
}
