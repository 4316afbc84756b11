/** The `tent` module, which a project's tent.ts and its server import. See docs/definitions.md. */
export { type Access, anyone, type Caller, nobody, role, signedIn } from './access.ts'
export { type Env, envOf } from './env.ts'
export { refuse, TentError } from './errors.ts'
export { action, change, query } from './functions.ts'
export type {
  ActionContext,
  ChangeContext,
  InputOf,
  KindOf,
  QueryContext,
  TentFunction,
  ValueOf,
} from './functions.ts'
export type { Functions, Services, Tables } from './names.ts'
export { type Letter, type Mail, secret, type Service, service } from './outside.ts'
export { type Project, project, type Screen, screen } from './project.ts'
export { boolean, json, number, type Shape, text, time } from './shapes.ts'
export { table } from './tables.ts'
export type { Db, NewRow, Order, ReadOnlyDb, Row, Table, Where } from './tables.ts'
