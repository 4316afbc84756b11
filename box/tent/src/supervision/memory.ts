/** A warm worker grows with each build, so it makes way well before its box is full. */
import { getHeapStatistics } from 'node:v8'

const BOX = process.constrainedMemory() || Infinity
const MARK = Math.min(0.6 * BOX, 1024 ** 3)
const CEILING = 0.85 * BOX
/** A successor would need as much as this one's first build did, so only growth past that counts. */
const GROWTH = 1.25
/** On the host, the heap is all that is limited. */
const HEAP_MARK = 0.6 * getHeapStatistics().heap_size_limit

let mark: number | undefined

/** To be asked after each build. */
export function hasRoom(): boolean {
  const used = process.memoryUsage.rss()
  mark ??= Math.min(Math.max(MARK, GROWTH * used), CEILING)
  return used < mark && getHeapStatistics().used_heap_size < HEAP_MARK
}
