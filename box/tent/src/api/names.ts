/** A project's definitions by name. `tent check` and `tent types` fill these from its tent.ts. */

export interface Tables {}
export interface Services {}
export interface Functions {}
