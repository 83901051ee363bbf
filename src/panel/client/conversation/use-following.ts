import { useEffect, useLayoutEffect, useRef } from 'react'

/** How far the end may lie out of view, and still count as followed. */
const SLACK_PX = 40

/**
 * Keeps the element that gets the returned ref in view as `content` grows, until the reader scrolls away from it.
 * Scrolling back to it takes that up again. An open request that is taller than the view is shown from its start.
 */
export function useFollowing(content: unknown, startsAtEnd: boolean) {
  const end = useRef<HTMLDivElement>(null)
  const isFollowing = useRef(startsAtEnd)
  /** Where the last update left the end. A scroll event that finds it there is that update's own. */
  const placedAt = useRef<number>()

  useEffect(() => {
    // Which ancestor scrolls depends on the panel's width.
    function onScroll({ target }: Event) {
      if (!(target instanceof Element) || !end.current || !target.contains(end.current)) return
      const { top } = end.current.getBoundingClientRect()
      if (top === placedAt.current) return
      const view = target.getBoundingClientRect()
      isFollowing.current = top > view.top && top < view.bottom + SLACK_PX
      placedAt.current = undefined
    }
    document.addEventListener('scroll', onScroll, true)
    return () => document.removeEventListener('scroll', onScroll, true)
  }, [])

  useLayoutEffect(() => {
    if (!isFollowing.current) return
    end.current?.scrollIntoView({ block: 'nearest' })
    end.current?.parentElement
      ?.querySelector('[data-open=true] > .byline')
      ?.scrollIntoView({ block: 'nearest' })
    placedAt.current = end.current?.getBoundingClientRect().top
  }, [content])

  return end
}
