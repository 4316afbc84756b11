/** One call over HTTP, and what its answer says. */
import { addressOf } from './browser.ts'
import { TentError } from './error.ts'

const NO_ANSWER = 'T0006'
const BAD_ANSWER = 'T0020'
const FUNCTION_THREW = 'T0028'

export interface Answer {
  value?: unknown
  error?: TentError
  /** Whether the same call may succeed later with nothing changed. */
  isPassing: boolean
  /** Of a query that ran: the data's state before it did. */
  stamp?: string | undefined
  /** Of a query that ran: the tables that it read. */
  read: string[]
}

interface Envelope {
  ok?: unknown
  value?: unknown
  error?: { code?: unknown; message?: unknown; fix?: unknown }
}

/** Never rejects. */
export async function send(name: string, body: string, signal?: AbortSignal): Promise<Answer> {
  try {
    const response = await fetch(addressOf(`call/${encodeURIComponent(name)}`), {
      method: 'POST',
      headers: { 'Content-Type': 'application/json', Accept: 'application/json' },
      body,
      signal: signal ?? null,
    })
    return answerIn(response, envelopeIn(await response.text()))
  } catch {
    return passing(NO_ANSWER, `The call of "${name}" got no answer.`)
  }
}

function answerIn({ status, headers }: Response, { ok, value, error }: Envelope): Answer {
  const stamp = headers.get('Tent-Stamp') ?? undefined
  const read = headers.get('Tent-Read')?.match(/\w+/g) ?? []
  if (ok === true) return { value, isPassing: false, stamp, read }
  if (typeof error?.code !== 'string')
    return passing(BAD_ANSWER, `Something other than Tentbox answered, with status ${status}.`)
  return {
    error: new TentError(error.code, String(error.message), String(error.fix ?? '')),
    isPassing: status === 408 || status === 429 || (status >= 500 && error.code !== FUNCTION_THREW),
    stamp,
    read,
  }
}

function envelopeIn(text: string): Envelope {
  try {
    return Object(JSON.parse(text))
  } catch {
    return {}
  }
}

function passing(code: string, message: string): Answer {
  const fix = 'Check the connection. A change may have been made, so look before you try again.'
  return { error: new TentError(code, message, fix), isPassing: true, read: [] }
}
