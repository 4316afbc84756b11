import { counted } from '../../shared/words.ts'
import type { Turn } from './shapes.ts'

const UNITS = new Map<string, [one: string, many?: string]>([
  ['calls', ['model call']],
  ['tokensIn', ['token in', 'tokens in']],
  ['tokensOut', ['token out', 'tokens out']],
])

export function standingOf(turn: Turn): [tone: string, words: string] {
  if (turn.state === 'working') return ['note', 'Working…']
  if (turn.state === 'undone') return ['soft', 'Undone']
  if (turn.state === 'stopped') return [turn.stopped === 'error' ? 'error' : 'warning', whyOf(turn)]
  return ['good', turn.rounds > 1 ? `Done in ${turn.rounds} rounds` : 'Done']
}

export function usageOf({ used }: Turn): string {
  const spent = Object.entries(used).filter(([, amount]) => amount > 0)
  return spent.map(([unit, amount]) => amountOf(unit, amount)).join(' · ')
}

/** For naming a turn in a line. */
export function titleOf({ message }: Turn): string {
  return message.trim().split('\n', 1)[0]?.slice(0, 120) || 'A turn without a message'
}

function whyOf({ stopped, rounds, used, budget }: Turn): string {
  if (stopped === 'person') return 'Stopped on request'
  if (stopped === 'refused') return 'Stopped: the model refused'
  if (stopped === 'rounds') return `Stopped: errors remain after ${counted(rounds, 'round')}`
  if (stopped !== 'budget') return 'Stopped by an error'
  const spent = Object.entries(budget).find(([unit, most]) => (used[unit] ?? 0) >= most)
  return `Stopped: its budget ${spent ? `of ${amountOf(...spent)} ` : ''}is used up`
}

function amountOf(unit: string, amount: number): string {
  return counted(amount, ...(UNITS.get(unit) ?? [unit, unit]))
}
