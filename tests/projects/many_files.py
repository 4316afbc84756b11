"""A React project of any number of files, all of which its page uses."""

PART = """import "./PART.css"
import icon from "./PART.svg"
import { weigh } from "./weigh"
IMPORTS
export const count: number = weigh([CHILDREN])

export default function Part() {
  return <p className="PART"><img src={icon} /> Part number {count}</p>
}
"""
FILES_IN_A_PART = 4


def many_files(number):
    """Its page shows how many parts it has loaded."""
    parts = number // FILES_IN_A_PART
    files = {
        "index.html": '<!doctype html><script type="module" src="/src/main.tsx"></script>',
        "src/main.tsx": 'import { createRoot } from "react-dom/client"\n'
        'import Part from "./0/p0"\ncreateRoot(document.body).render(<Part />)',
    }
    for n in range(parts):
        children = range(4 * n + 1, min(4 * n + 5, parts))
        imports = "".join(f'import {{ count as c{c} }} from "../{c}/p{c}"\n' for c in children)
        part = PART.replace("IMPORTS", imports).replace("PART", f"p{n}")
        files |= {
            f"src/{n}/p{n}.tsx": part.replace("CHILDREN", ", ".join(f"c{c}" for c in children)),
            f"src/{n}/p{n}.css": f".p{n} {{ order: {n} }}",
            f"src/{n}/p{n}.svg": f'<svg xmlns="http://www.w3.org/2000/svg" width="{n + 1}"/>',
            f"src/{n}/weigh.ts": "export const weigh = (all: number[]) =>\n"
            f"  all.reduce((sum, one) => sum + one, 1) // of part {n}\n",
        }
    return files
