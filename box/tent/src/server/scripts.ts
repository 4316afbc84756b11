/** Reads package.json's scripts, without running them, for the programs that they start. */
import path from 'node:path'

const WORD = /(?:"[^"]*"|'[^']*'|[^\s"';&|])+|[;&|]+/g
const ASSIGNMENT = /^([A-Za-z_]\w*)=(.*)$/s
/** They only pass on what follows. */
const WRAPPERS = new Set(['cross-env', 'env', 'exec', 'export', 'set', 'npx', 'bunx', '--'])
const PACKAGE_MANAGERS = new Set(['npm', 'pnpm', 'yarn', 'bun'])
const TASK_RUNNERS = new Set(['concurrently', 'npm-run-all', 'run-p', 'run-s'])
const RUNTIME =
  /^(?:node|nodemon|tsx|ts-node(?:-dev|-esm)?|(?:vite|babel)-node|bun|pm2(?:-runtime)?)$/
const SUBCOMMANDS = new Set(['run', 'start', 'watch'])
const TAKES_A_VALUE =
  /^-(?:[CPeiprwx]|-(?:conditions|config|delay|env-file(?:-if-exists)?|eval|exclude|exec|(?:experimental-)?loader|ext|ignore|import|include|name|print|project|require|tsconfig|watch-path))$/

export interface Command {
  words: string[]
  /** Where it runs, within the project. */
  folder: string
  env: Record<string, string>
}

/** How a script starts a file. Paths are from the top of the project. */
export interface Launch extends Omit<Command, 'words'> {
  /** As it is named, so perhaps a folder, or without its ending. */
  file: string
  args: string[]
  envFiles: string[]
}

/** In order, and with those of the scripts that it calls. */
export function commandsOf(scripts: Record<string, unknown>, name: string): Command[] {
  const followed = new Set<string>()

  function follow(script: string, around: Omit<Command, 'words'>): Command[] {
    if (followed.has(script) || !Object.hasOwn(scripts, script)) return []
    followed.add(script)
    return read(String(scripts[script]), { ...around, folder: '.' })
  }

  function read(line: string, { folder, env }: Omit<Command, 'words'>): Command[] {
    return split(line).flatMap((all) => {
      const start = all.findIndex((word) => !WRAPPERS.has(word) && !ASSIGNMENT.test(word))
      const words = start < 0 ? [] : all.slice(start)
      const command = {
        words,
        folder,
        env: { ...env, ...assigned(start < 0 ? all : all.slice(0, start)) },
      }
      const [program, ...rest] = words
      if (program === undefined) env = command.env
      else if (program === 'cd') folder = path.join(folder, rest[0] ?? '.')
      else if (TASK_RUNNERS.has(program)) {
        return rest.flatMap((task) =>
          /\s/.test(task)
            ? read(task, command)
            : follow(task.replace(/^\w*n?pm:|^yarn:/, ''), command),
        )
      } else {
        const script = rest.find((word) => word !== 'run' && !word.startsWith('-')) ?? ''
        const callsScript =
          PACKAGE_MANAGERS.has(program) && folder === '.' && Object.hasOwn(scripts, script)
        return callsScript ? follow(script, command) : [command]
      }
      return []
    })
  }

  return follow(name, { folder: '.', env: {} })
}

/** Nothing, unless the command runs a file of the project's in Node or the like. */
export function launchOf({ words, folder, env }: Command): Launch | undefined {
  const envFiles: string[] = []
  let runtime: string | undefined
  const rest = [...words]
  if (!RUNTIME.test(rest[0] ?? '') && rest[0] !== 'dotenv') return undefined

  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (word.startsWith('-')) {
      const [flag = '', attached] = word.split(/=(.*)/s)
      const takesValue = TAKES_A_VALUE.test(flag) || (flag === '--watch' && runtime === 'nodemon')
      const value = attached ?? (takesValue ? rest.shift() : undefined) ?? ''
      if (flag.startsWith('--env-file') || (flag === '-e' && !runtime)) envFiles.push(value)
      if (flag === '--exec' || flag === '-x') rest.unshift(...split(value).flat())
    } else if (RUNTIME.test(word)) {
      runtime = word
    } else if (runtime && !(runtime !== 'node' && SUBCOMMANDS.has(word))) {
      return word.includes('node_modules/') ? undefined : launch(word)
    }
  }
  return runtime === 'nodemon' ? launch('.') : undefined

  function launch(file: string): Launch {
    const inFolder = (name: string) => path.join(folder, name.replaceAll('\\', '/'))
    return { file: inFolder(file), args: rest, envFiles: envFiles.map(inFolder), folder, env }
  }
}

/** The words of each command of a line, unquoted. */
function split(line: string): string[][] {
  const commands: string[][] = [[]]
  for (const word of line.match(WORD) ?? []) {
    if (/^[;&|]/.test(word)) commands.push([])
    else commands.at(-1)?.push(word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'))
  }
  return commands
}

/** A value that only a shell could work out is left unset. */
function assigned(words: string[]): Record<string, string> {
  const pairs = words.map((word) => ASSIGNMENT.exec(word)?.slice(1))
  return Object.fromEntries(
    pairs.flatMap((pair) => (pair && !/[$`]/.test(pair.join()) ? [pair] : [])),
  )
}
