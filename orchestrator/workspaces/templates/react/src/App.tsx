import { useState } from 'react'

export function App() {
  const [count, setCount] = useState(0)

  return (
    <main>
      <h1>A React app</h1>
      <p>
        Edit <code>src/App.tsx</code> and save, and this page changes.
      </p>
      <button id="counter" type="button" onClick={() => setCount((before) => before + 1)}>
        Count is {count}
      </button>
    </main>
  )
}
