/** A room's way to its allowed hosts. */
export function reachThrough(_link: string): void {}
