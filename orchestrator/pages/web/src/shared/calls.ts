import type { Finding } from './shapes.ts'
import { Signal } from './signal.ts'

export const NOT_FOUND = 'T0001'
export const NOT_ALLOWED = 'T3101'

/** The orchestrator said no, or (with an empty code) said nothing. */
export class Refusal extends Error {
  readonly code: string
  /** The cause and the fix, for a person. */
  readonly advice: string
  readonly findings: Finding[]

  constructor(code: string, cause: string, fix: string, findings: Finding[] = []) {
    const advice = `${cause} ${fix}`.trim()
    super(code ? `${code}: ${advice}` : advice)
    this.code = code
    this.advice = advice
    this.findings = findings
  }
}

export function isRefusal(error: unknown, ...codes: string[]): error is Refusal {
  return error instanceof Refusal && codes.includes(error.code)
}

export function adviceFor(error: unknown): string {
  return error instanceof Refusal ? error.advice : String(error)
}

type Calls = Record<string, { body: object; value: unknown }>

export class Client<Known extends Calls> {
  /** The token was refused. */
  readonly expired = new Signal()
  readonly #base: string
  readonly #headers: Record<string, string>

  constructor(base: string, token: string) {
    this.#base = base
    this.#headers = { 'Content-Type': 'application/json', Authorization: `Bearer ${token}` }
  }

  async call<Name extends keyof Known & string>(
    name: Name,
    body: Known[Name]['body'],
  ): Promise<Known[Name]['value']> {
    const response = await this.#fetch(name, { method: 'POST', body: JSON.stringify(body) })
    return this.#valueOf(await response.text().catch(() => ''))
  }

  /** Blocks the page until the answer is there. */
  callNow<Name extends keyof Known & string>(
    name: Name,
    body: Known[Name]['body'],
  ): Known[Name]['value'] {
    const request = new XMLHttpRequest()
    request.open('POST', `${this.#base}/${name}`, false)
    for (const header of Object.entries(this.#headers)) request.setRequestHeader(...header)
    const text = JSON.stringify(body)
    try {
      request.send(text)
    } catch {
      throw noAnswer()
    }
    return this.#valueOf(request.responseText)
  }

  async stream(name: string, signal: AbortSignal): Promise<ReadableStream<BufferSource>> {
    const response = await this.#fetch(name, { signal })
    if (!response.ok) this.#valueOf(await response.text())
    if (!response.body) throw noAnswer()
    return response.body
  }

  async #fetch(name: string, options: RequestInit): Promise<Response> {
    const common = { headers: this.#headers, credentials: 'omit', cache: 'no-store' } as const
    try {
      return await fetch(`${this.#base}/${name}`, { ...common, ...options })
    } catch {
      throw noAnswer()
    }
  }

  #valueOf(text: string): unknown {
    let answer
    try {
      answer = JSON.parse(text)
    } catch {
      // Such as a front proxy's own error page.
      throw noAnswer()
    }
    if (answer?.ok) return answer.value
    if (!answer?.error) throw noAnswer()
    const { code, message, fix, findings } = answer.error
    if (code === NOT_ALLOWED) this.expired.emit()
    throw new Refusal(code, message, fix ?? '', findings)
  }
}

function noAnswer(): Refusal {
  return new Refusal('', 'Tentbox did not answer.', 'Check that it is running, and try again.')
}
