// Gives each tile the sum of the tiles before it, within a single launch.
//
// The tiles' sums form a tree with 32 children to a node. Each tile publishes its own sum, and the
// last tile under a node also publishes that node's. A tile then adds, at each level, the siblings
// to the left of its ancestor. Decoupled look-back adds whichever sums happen to be ready, but here
// the order of the additions is fixed, so floats give the same bits on every run. No tile waits on
// a chain that is longer than the tree is high.
//
// The elements may be divided into rows that are summed apart. A node then holds the sum of its
// elements from the start of the last row that it touches.
#pragma once

#include "gpulua_maths/algorithms/warp.cuh"

namespace gpulua
{

// Each word has half of a 64-bit sum, and a mark above it. So a reader needs no fence, and can tell
// if it has seen only one of the two stores.
struct alignas(16) SumNode {
    unsigned long long low, high;

    static constexpr unsigned long long written = 1ULL << 32;

    __forceinline__ void publish(unsigned long long bits)
    {
        asm volatile("st.volatile.v2.u64 [%0], {%1, %2};" ::"l"(this),
                     "l"(written | unsigned(bits)), "l"(written | bits >> 32));
    }

    __forceinline__ SumNode read() const
    {
        SumNode node;
        asm volatile("ld.volatile.v2.u64 {%0, %1}, [%2];"
                     : "=l"(node.low), "=l"(node.high)
                     : "l"(this));
        return node;
    }
};

// It starts as zeros. A grid of one block needs none.
struct SumTree {
    unsigned next_tile;
    SumNode nodes[1]; // all the levels, starting with the leaves
};

// Adding it changes nothing. For floats that is -0, since 0 + -0 is 0.
template <typename Total> constexpr Total empty_sum = -Total(0);

// One whole warp calls this for its block's tile. `first` is the tile with the start of the row
// that this tile starts in. `tail` is the sum of the tile's elements in its last row, and
// `starts_row` tells whether that row starts in the tile. Returns the sum of the first row's
// elements in earlier tiles.
template <typename Total>
__forceinline__ Total sum_earlier_tiles(SumTree *tree, unsigned tile, unsigned first, Total tail,
                                        bool starts_row)
{
    constexpr int levels = 5, level_bits = 5;
    Total sum = empty_sum<Total>;
    if (gridDim.x == 1)
        return sum;

    // The first reads of all the levels are in flight together.
    SumNode *nodes[levels], seen[levels];
    bool is_term[levels];
#pragma unroll
    for (int level = 0; level < levels; level++) {
        int shift = level * level_bits;
        unsigned own = tile >> shift, sibling = own - own % warp_size + lane_number();
        nodes[level] = level ? nodes[level - 1] + (gridDim.x >> (shift - level_bits)) : tree->nodes;
        is_term[level] = sibling < own && sibling >= first >> shift;
        if (level == 0 && lane_number() == 0)
            nodes[0][tile].publish(bit_cast<unsigned long long>(tail));
        seen[level] = is_term[level] ? nodes[level][sibling].read() : SumNode{};
    }

#pragma unroll
    for (int level = 0; level < levels; level++) {
        int shift = level * level_bits;
        unsigned own = tile >> shift, sibling = own - own % warp_size + lane_number();
        if (level > 0 && (tile + 1) % (1U << shift) == 0 && lane_number() == 0)
            nodes[level][own].publish(bit_cast<unsigned long long>(starts_row ? tail : sum + tail));
        if (own == 0)
            break;
        SumNode node = seen[level];
        while (is_term[level] && !(node.low & node.high & SumNode::written))
            node = nodes[level][sibling].read();
        Total term = bit_cast<Total>(node.high << 32 | unsigned(node.low));
        sum += warp_sum(is_term[level] ? term : empty_sum<Total>);
    }
    return sum;
}

} // namespace gpulua
