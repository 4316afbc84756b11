/** A build's definitions. The project's code runs in a process of its own, and only when it must. */
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import path from 'node:path'
import { codes } from '../codes.ts'
import type { Mode } from '../command.ts'
import { type Finding, hasError } from '../findings/finding.ts'
import { otherCaseFix } from '../findings/imports.ts'
import type { Layout } from '../project/layout.ts'
import type { Mirror } from '../project/mirror.ts'
import { compileServer } from '../server/compile.ts'
import type { Manifest } from '../server/manifest.ts'
import type { Evaluation, Mistake, Question } from './evaluation.ts'
import { nearest } from './nearest.ts'
import { shown } from './part.ts'
import { Places } from './places.ts'
import { failure } from './thrown.ts'

const EVALUATOR = path.join(import.meta.dirname, '../evaluator.js')
const MAX_SECONDS = 10
const MAX_HEAP_MB = 256
/** Far more than a report shows. Finding a place takes time. */
const MAX_PLACED = 500
/** What a configuration has put in the worker's environment would make a warm build differ. */
const INHERITED = ['PATH', 'HOME', 'TMPDIR', 'LANG', 'TZ']
const MOVE_IT = 'Its top level should only declare: move other work into a "run".'

export interface Definitions {
  loaded: Evaluation['loaded']
  findings: Finding[]
}

export class DefinitionsReader {
  #last: { grounds: string; evaluation: Evaluation } | undefined

  constructor(
    private readonly mirror: Mirror,
    private readonly folder: string,
  ) {}

  async read(layout: Layout, mode: Mode): Promise<Definitions | undefined> {
    if (!layout.definitions) return undefined
    const { mirror } = this
    const { manifest, findings } = compileServer(mirror, { ...layout, server: undefined }, mode)
    if (hasError(findings)) return { loaded: undefined, findings }

    const { loaded, mistakes, screenFiles } = await this.#evaluation(manifest)
    const missing = screenFiles
      .filter(({ file }) => !mirror.has(file))
      .map((each) => this.#missing(each))
    const places = new Places(mirror)
    const placed = [...mistakes, ...missing].map(({ spot, ...mistake }, index) => ({
      ...mistake,
      where: index < MAX_PLACED ? places.of(spot) : spot.call,
    }))
    return { loaded, findings: [...findings, ...placed] }
  }

  async #evaluation(manifest: Manifest): Promise<Evaluation> {
    const last = this.#last
    if (last && last.grounds === this.#grounds(manifest, last.evaluation)) return last.evaluation
    const evaluation = await this.#evaluate(manifest)
    // A failure may be the machine's, and is not kept.
    this.#last = evaluation.loaded && { grounds: this.#grounds(manifest, evaluation), evaluation }
    return evaluation
  }

  /** All that an evaluation rests on. Packages and configuration last as long as this worker. */
  #grounds(manifest: Manifest, { read }: Evaluation): string {
    const { mirror } = this
    const states = read.map((name) => {
      if (mirror.has(name)) return mirror.content(name).hash
      return mirror.files.filter((file) => name === '' || file.startsWith(`${name}/`))
    })
    return JSON.stringify([manifest, states])
  }

  async #evaluate(manifest: Manifest): Promise<Evaluation> {
    const { root, packages } = this.mirror
    const [asked, answer] = [
      path.join(this.folder, 'question.json'),
      path.join(this.folder, 'answer.json'),
    ]
    fs.rmSync(answer, { force: true })
    fs.writeFileSync(asked, JSON.stringify({ root, manifest, answer } satisfies Question))

    const options = [...process.execArgv, `--max-old-space-size=${MAX_HEAP_MB}`]
    const child = spawn(process.execPath, [...options, EVALUATOR, asked, path.dirname(packages)], {
      stdio: ['ignore', 'inherit', 'inherit'],
      env: Object.fromEntries(INHERITED.map((name) => [name, process.env[name]])),
      timeout: MAX_SECONDS * 1000,
      killSignal: 'SIGKILL',
    })
    const [code, signal] = await once(child, 'exit')
    if (code === 0 && fs.existsSync(answer)) return JSON.parse(fs.readFileSync(answer, 'utf8'))
    const cause = child.killed
      ? `was still loading after ${MAX_SECONDS} s.`
      : endingOf(code, signal)
    return { mistakes: [failure(cause, MOVE_IT)], screenFiles: [], read: [] }
  }

  #missing({ file, spot }: Evaluation['screenFiles'][number]): Mistake {
    const beside = this.mirror.files.filter((each) => path.dirname(each) === path.dirname(file))
    const meant = nearest(
      path.basename(file),
      beside.map((each) => path.basename(each)),
    )
    const guess = meant && `Did you mean ${path.join(path.dirname(file), meant)}?`
    return {
      code: codes.badScreen,
      level: 'error',
      message: `This screen's file, ${shown(file)}, is not in the project.`,
      fix:
        otherCaseFix(this.mirror, file, '.') ??
        guess ??
        'Give its path from the top of the project.',
      spot,
    }
  }
}

function endingOf(code: number | null, signal: string | null): string {
  if (!signal) return `ended its process with code ${code} while it was loaded.`
  const isMemory = signal === 'SIGABRT' || signal === 'SIGKILL'
  return `was stopped by ${signal} while it was loaded${isMemory ? ', most likely for want of memory' : ''}.`
}
