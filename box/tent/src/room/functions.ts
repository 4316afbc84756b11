/** Runs the calls that the engine hands over, and gives a server its `env`. */
import type { IncomingMessage } from 'node:http'
import { inspect } from 'node:util'
import { functionsAmong } from '../api/declared.ts'
import { TentError } from '../api/errors.ts'
import { IMAGE_FOLDER } from '../fence.ts'
import { EngineLink } from './engine.ts'
import { dbOf, reachOf } from './powers.ts'
import { Scope } from './scope.ts'

const MAX_MESSAGE = 4000
const REFUSED = 'T0029'

interface Call {
  name: string
  input: object
  caller: object | null
}

export class Functions {
  readonly #engine: EngineLink
  readonly #envs = new WeakMap<object, object>()
  /** Reading `process.env` is slow, and it would be read for every request. */
  readonly #values = { ...process.env }
  #declared = functionsAmong({})

  constructor(link: string) {
    this.#engine = new EngineLink(link, (scope, call) => void this.#run(scope, call as Call))
  }

  adopt(exported: object): void {
    this.#declared = functionsAmong(exported)
  }

  envOf(request: Request | IncomingMessage): object {
    let env = this.#envs.get(request)
    if (!env) {
      const scope = new Scope(this.#engine, 0, visitorOf(request))
      const getCaller = () => scope.ask('caller', {})
      env = { ...this.#values, db: dbOf(scope), ...reachOf(scope), getCaller }
      this.#envs.set(request, env)
    }
    return env
  }

  async #run(number: number, { name, input, caller }: Call): Promise<void> {
    const scope = new Scope(this.#engine, number)
    try {
      const declared = this.#declared.get(name)
      if (!declared) throw new Error('tent.ts exported it in the build, and does not in the room.')
      const reach = declared.kind === 'action' ? reachOf(scope) : undefined
      const context = { db: dbOf(scope), input, caller, ...reach }
      const value = await scope.finish(() => declared.run(context as never))
      this.#engine.end('return', number, JSON.stringify(value) ?? 'null')
    } catch (error) {
      if (!(error instanceof TentError && error.code === REFUSED)) log(name, error)
      this.#engine.end('throw', number, JSON.stringify(describe(error)))
    }
  }
}

function visitorOf({ headers }: Request | IncomingMessage): string | undefined {
  const spelled = typeof headers.get === 'function'
    ? headers.get('tent-caller')
    : (headers as IncomingMessage['headers'])['tent-caller']
  return spelled ? decodeURIComponent(String(spelled)) : undefined
}

function log(name: string, error: unknown): void {
  const lines = (error instanceof TentError ? String(error.stack) : inspect(error)).split('\n')
  console.error(`${name} failed: ${lines.filter((line) => !isOurs(line)).join('\n')}`)
}

function isOurs(line: string): boolean {
  return /^ +at /.test(line) && (line.includes(IMAGE_FOLDER) || line.includes('node:internal'))
}

function describe(error: unknown): object {
  const text = error instanceof Error ? String(error.message) : inspect(error)
  const message = text.slice(0, MAX_MESSAGE)
  return error instanceof TentError ? { code: error.code, message, fix: error.fix } : { message }
}
