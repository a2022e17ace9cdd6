// flame_tree.js: where each node of a flame graph lies.
/** @import {TreeData} from "./types.js" */

export class FlameTree {
  /** @param {TreeData} data */
  constructor(data) {
    const { parents, parts } = data;
    this.data = data;
    this.sizes = parents.map((_, node) => parts.reduce((sum, part) => sum + part[node], 0));
    /** Widest first. @type {number[][]} */
    this.children = parents.map(() => []);
    this.offsets = parents.map(() => 0);
    this.depths = parents.map(() => 0);
    for (let node = 1; node < parents.length; node++) {
      if (this.sizes[node]) this.children[parents[node]].push(node);
    }
    this.children.forEach((children, parent) => {
      children.sort((left, right) => this.sizes[right] - this.sizes[left]);
      let offset = this.offsets[parent];
      for (const child of children) {
        this.offsets[child] = offset;
        this.depths[child] = this.depths[parent] + 1;
        offset += this.sizes[child];
      }
    });
  }

  /** The node at a depth that covers `offset`. @param {number} offset @param {number} depth */
  nodeAt(offset, depth) {
    /** @type {number | undefined} */
    let node = 0;
    while (node !== undefined && this.depths[node] < depth) {
      node = this.children[node].find((child) =>
        offset >= this.offsets[child] && offset < this.offsets[child] + this.sizes[child]);
    }
    return node;
  }

  /** The node that an arrow key leads to. @param {number} node @param {string} key */
  neighbour(node, key) {
    const parent = this.data.parents[node];
    if (key === "ArrowUp") return parent;
    if (key === "ArrowDown") return this.children[node][0] ?? node;
    const siblings = node ? this.children[parent] : [];
    return siblings[siblings.indexOf(node) + (key === "ArrowLeft" ? -1 : 1)] ?? node;
  }

  /**
   * The root's share that lies under a matching node, each part counted once.
   * @param {(node: number) => boolean} isMatch
   */
  coveredShare(isMatch) {
    let covered = 0;
    for (const pending = [...this.children[0]]; pending.length; ) {
      const node = /** @type {number} */ (pending.pop());
      if (isMatch(node)) covered += this.sizes[node];
      else for (const child of this.children[node]) pending.push(child);
    }
    return covered / this.sizes[0];
  }
}
