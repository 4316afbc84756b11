import { useSyncExternalStore } from 'react'
import { watch } from 'tent/client'
import { Notes } from './Notes.tsx'
import { SignForm } from './SignForm.tsx'

const me = watch('me')

export function App() {
  const { value: name } = useSyncExternalStore(me.subscribe, me.get)

  return (
    <main>
      <header>
        <h1>Guestbook</h1>
        <p>
          The notes live in a table that <code>tent.ts</code> declares. Leave one, and every
          open window shows it.
        </p>
      </header>
      <div className="desk">
        {name === null && <HowToSignIn />}
        {name && <SignForm name={name} />}
      </div>
      <Notes />
    </main>
  )
}

function HowToSignIn() {
  // By default a workspace's address starts with its id.
  const [workspace] = location.hostname.split(/\.|--/)
  const side = import.meta.env.DEV ? '' : ' --live'

  return (
    <section className="card" id="sign-in">
      <h2>Sign in to leave a note</h2>
      <p>Run this, with any name you like, and open the link that it prints:</p>
      <code>{`tentbox url ${workspace} --as ada${side}`}</code>
    </section>
  )
}
