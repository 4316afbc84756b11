import { anyone, change, project, query, refuse, screen, signedIn, table, text } from 'tent'

// In an owned table each row has an `owner`: whoever added it.
export const notes = table('notes', {
  columns: { body: text({ max: 280 }) },
  owned: { othersRead: anyone },
})

export const latest = query('latest', {
  access: anyone,
  run: ({ db }) => db.notes.list({ order: '-createdAt', limit: 20 }),
})

export const me = query('me', {
  access: anyone,
  run: ({ caller }) => caller?.id ?? null,
})

export const sign = change('sign', {
  access: signedIn,
  input: { body: text({ max: 280 }) },
  run: ({ db, input }) => {
    if (input.body.trim() === '') refuse('Write something first.')
    return db.notes.add({ body: input.body })
  },
})

export const home = screen('home', { path: '/', file: 'src/App.tsx' })

export default project({ name: 'guestbook', removed: [] })
