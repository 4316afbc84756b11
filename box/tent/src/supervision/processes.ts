/** The processes that a project may have started in this box. */
import fs from 'node:fs'

/** On the host, the box's init is not process 1, and gives its pid. */
const INIT = Number(process.env.TENT_INIT ?? 1)

export interface BoxProcess {
  pid: number
  parent: number
  group: number
}

/**
 * The living descendants of the box's init, which adopts every orphan, but for this process.
 * What `box exec` starts is not among them. Outside a box only our own descendants are known.
 */
export function boxProcesses(): BoxProcess[] {
  const living = fs
    .readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap(readProcess)
  const family = new Set([process.ppid === INIT ? INIT : process.pid])
  for (const ancestor of family) {
    for (const { pid, parent } of living) if (parent === ancestor) family.add(pid)
  }
  return living.filter(({ pid }) => family.has(pid) && pid !== INIT && pid !== process.pid)
}

function readProcess(pid: string): BoxProcess[] {
  let stat: string
  try {
    stat = fs.readFileSync(`/proc/${pid}/stat`, 'latin1')
  } catch {
    return [] // It has just ended.
  }
  const [state, parent, group] = stat.slice(stat.lastIndexOf(')') + 2).split(' ')
  return state === 'Z' ? [] : [{ pid: Number(pid), parent: Number(parent), group: Number(group) }]
}
