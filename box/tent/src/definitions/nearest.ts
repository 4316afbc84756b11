/** The known name that a mistyped one most likely means. */

const LONGEST_NAME = 80

export function nearest(name: string, known: Iterable<string>): string | undefined {
  const typed = name.slice(0, LONGEST_NAME).toLowerCase()
  const [best] = [...known]
    .map((each) => ({ each, edits: editsBetween(typed, each.toLowerCase()) }))
    .filter(({ each, edits }) => edits <= each.length / 3 || typed.startsWith(each.toLowerCase()))
    .toSorted((a, b) => a.edits - b.edits)
  return best?.each
}

/** Two swapped neighbours count as one edit. */
function editsBetween(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)]
  for (let i = 1; i <= a.length; i++) {
    const [above, row] = [rows[i - 1]!, [i]]
    for (let j = 1; j <= b.length; j++) {
      const replaced = above[j - 1]! + Number(a[i - 1] !== b[j - 1])
      const isSwap = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1]
      const swapped = isSwap ? rows[i - 2]![j - 2]! + 1 : Infinity
      row.push(Math.min(above[j]! + 1, row[j - 1]! + 1, replaced, swapped))
    }
    rows.push(row)
  }
  return rows[a.length]![b.length]!
}
