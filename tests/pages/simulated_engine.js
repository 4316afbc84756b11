// Stands in for the engine, the network and the clock, so that a test picks the order of all events.
// The query's value is the number of notes.
delete Navigator.prototype.locks

const isMishap = (step) => step === 'fail' || step === 'cut'

window.simulate = async (steps) => {
  let notes = 0
  let stamp = 0
  let asked = 0
  const unrun = new Set()
  const unanswered = new Set()
  const streams = new Set()
  const timers = new Set()

  window.setTimeout = (run) => (timers.add(run), run)
  window.clearTimeout = (run) => timers.delete(run)
  window.fetch = (_, { signal }) =>
    new Promise((resolve, reject) => {
      const request = { resolve, fail: () => (forget(), reject(new TypeError())) }
      const forget = () => (unrun.delete(request), unanswered.delete(request))
      signal.addEventListener('abort', request.fail)
      unrun.add(request)
      asked++
    })
  window.EventSource = class extends EventTarget {
    tables = null
    unheard = []
    constructor(url) {
      super()
      if (url.endsWith('/_t/changes')) streams.add(this)
    }
    close = () => streams.delete(this)
  }

  const take = (set) => [...set].filter((one) => set.delete(one))
  const write = (table) => (stamp++, streams.forEach(({ tables }) => tables?.push(table)))
  const store = watch('simulated', { run: Math.random() })
  const seen = []
  const subscribe = () => store.subscribe(({ value }) => value === undefined || seen.push(value))
  let stop = subscribe()

  const actions = {
    note: () => (notes++, write('notes')),
    tag: () => write('tags'),
    run() {
      const headers = new Headers({ 'Tent-Stamp': `s${stamp}`, 'Tent-Read': 'notes' })
      const body = JSON.stringify({ ok: true, value: notes })
      const response = { status: 200, headers, text: async () => body }
      for (const request of take(unrun)) unanswered.add(Object.assign(request, { response }))
    },
    // The latest first, should there ever be two.
    answer: () => take(unanswered).reverse().forEach((one) => one.resolve(one.response)),
    fail: () => [...unrun, ...unanswered].forEach((request) => request.fail()),
    announce() {
      for (const stream of streams) {
        const { tables } = stream
        if (tables?.length !== 0) stream.unheard.push(JSON.stringify({ stamp: `s${stamp}`, tables }))
        stream.tables = []
      }
    },
    hear() {
      for (const stream of streams) {
        for (const data of stream.unheard.splice(0))
          stream.dispatchEvent(new MessageEvent('message', { data }))
      }
    },
    cut: () => take(streams).forEach((stream) => stream.dispatchEvent(new Event('error'))),
    wait: () => take(timers).forEach((run) => run()),
    hide: () => hide(!document.hidden),
    leave: () => (stop = stop ? void stop() : subscribe()),
  }
  const perform = async (...names) => {
    for (const name of names) {
      actions[name]()
      for (let turn = 0; turn < 20; turn++) await null
    }
  }
  const settle = async () => {
    for (let round = 0; round < 4; round++) await perform('wait', 'announce', 'hear', 'run', 'answer')
  }

  await perform(...steps)
  hide(false)
  stop ??= subscribe()
  await settle()
  const fresh = [...seen]

  const before = asked
  await perform('tag', 'announce', 'hear', 'cut')
  await settle()
  const needless = asked - before

  await perform('cut', 'note')
  await settle()
  const afterACut = seen.at(-1)

  await perform('note', 'announce', 'hear', ...steps.slice(-3).filter(isMishap), 'leave')
  return { seen: fresh, needless, afterACut, left: unrun.size + streams.size + timers.size }
}
