const CLOCK: Intl.DateTimeFormatOptions = { timeStyle: 'medium', hourCycle: 'h23' }
let clock: Intl.DateTimeFormat | undefined

export function timeOfDay(seconds: number): string {
  const date = new Date(seconds * 1000)
  // Made when first needed, since it loads the locale's data.
  clock ??= new Intl.DateTimeFormat(undefined, CLOCK)
  return Number.isNaN(date.getTime()) ? '' : clock.format(date)
}

/** The time of a moment of today, and the date of any other. */
export function timeOrDate(date: Date): string {
  const isToday = date.toDateString() === new Date().toDateString()
  return isToday ? timeOfDay(date.getTime() / 1000) : date.toLocaleDateString()
}

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${count.toLocaleString('en')} ${count === 1 ? one : many}`
}

export function size(bytes: number): string {
  const megabytes = bytes / 2 ** 20
  return megabytes < 1000 ? `${Math.round(megabytes)} MB` : `${(megabytes / 1024).toFixed(1)} GB`
}

export function shortcut(key: string): string {
  return /Mac|iPhone|iPad/.test(navigator.userAgent) ? `⌘${key}` : `Ctrl ${key}`
}
