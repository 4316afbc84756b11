/** Loads a project's tent.ts as a room would, and writes down what it declares. It runs once. */
import fs from 'node:fs'
import path from 'node:path'
import { pathToFileURL } from 'node:url'
import { host } from './api/host.ts'
import { describe } from './definitions/describe.ts'
import {
  DEFINITIONS_FILE,
  type Evaluation,
  type Mistake,
  type Question,
} from './definitions/evaluation.ts'
import { Review } from './definitions/part.ts'
import { watchReads } from './definitions/reads.ts'
import { explainThrown, failure, placeIn } from './definitions/thrown.ts'
import { Fence } from './fence.ts'
import { loadEnvironment } from './room/environment.ts'
import { hookModules } from './room/modules.ts'

const [question, packages] = process.argv.splice(2)
if (!question || !packages) throw new Error('Pass the question, and the folder with the packages.')
const { root, manifest, answer }: Question = JSON.parse(fs.readFileSync(question, 'utf8'))

const review = new Review()
host.onDeclare = (made) => review.declared.set(made, placeIn(new Error().stack, root))

const folder = path.join(root, manifest.folder ?? '.')
process.chdir(fs.existsSync(folder) ? folder : root)
process.setSourceMapsEnabled(true)
new Fence(root, packages).holdNode()
hookModules(root, manifest)
const read = watchReads(root)
loadEnvironment(root, manifest, {})

/** Whatever the project has left running ends here. */
function finish(evaluation: Omit<Evaluation, 'read'>): never {
  fs.writeFileSync(answer, JSON.stringify({ ...evaluation, read: [...read] }))
  process.exit(0)
}

function fail(mistake: Mistake): never {
  try {
    finish({ ...describe(review), mistakes: [mistake, ...review.mistakes] })
  } catch {
    finish({ mistakes: [mistake], screenFiles: [] }) // A getter among the options threw.
  }
}

process.on('uncaughtException', (error) => fail(explainThrown(error, root)))
process.on('beforeExit', () =>
  fail(failure('awaits something that never comes.', 'Move that "await" into a "run".')),
)
import(pathToFileURL(path.join(root, DEFINITIONS_FILE)).href)
  .then((exports) => finish(describe(review, exports)))
  .catch((error) => fail(explainThrown(error, root)))
