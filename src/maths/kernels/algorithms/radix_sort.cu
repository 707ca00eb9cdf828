// Sorts long rows by one byte of the key at a time, the lowest first. This is the Onesweep sort of
// Adinets and Merrill (2022): one kernel counts the digits of all the passes, and then each pass
// reads and writes the elements once. A block sorts a tile in shared memory, and looks back at the
// earlier tiles of its row to learn where each digit's run goes. See keys.cuh for the macros, and:
//
// GPULUA_OFFSET            an unsigned type that holds a row's length with two bits to spare
// GPULUA_MOVES_POSITIONS   1 to find the elements' positions, as argsort does
// GPULUA_ITEMS             a thread's share of a tile
// GPULUA_RESIDENT_BLOCKS   how many blocks should fit in a multiprocessor's registers
#include "gpulua_maths/algorithms/counts.cuh"
#include "gpulua_maths/algorithms/keys.cuh"

using namespace gpulua;

using Offset = GPULUA_OFFSET;

constexpr bool moves_positions = GPULUA_MOVES_POSITIONS;
constexpr int items = GPULUA_ITEMS, tile_size = block_threads * items;
constexpr int warps = block_threads / warp_size;
constexpr int digit_bits = 8, radix = 1 << digit_bits, passes = sizeof(Element);

static_assert(radix == block_threads, "each thread looks after one digit");

__forceinline__ unsigned byte_of(unsigned word, int byte)
{
    unsigned value;
    asm("prmt.b32 %0, %1, 0, %2;" : "=r"(value) : "r"(word), "r"(0x4440 + byte));
    return value;
}

template <typename Number> __forceinline__ unsigned digit_of(Number element, int pass)
{
    if constexpr (sizeof(Number) <= sizeof(unsigned))
        return byte_of(key_of(element), pass);
    else
        return byte_of(key_of(element) >> pass * digit_bits, 0);
}

// Adds to totals[row][pass][digit].
__global__ void __launch_bounds__(counting_threads)
    count_digits(const Element *from, long long length, unsigned row_blocks, Offset *totals)
{
    auto count = [](Element element) {
#pragma unroll
        for (int pass = 0; pass < passes; pass++)
            atomicAdd(block_counts + pass * radix + digit_of(element, pass), 1);
    };
    long long row = blockIdx.x / row_blocks;
    clear_block_counts(passes * radix);
    visit_share(from + row * length, length, blockIdx.x % row_blocks, row_blocks, count);
    finish_block_counts(passes * radix, totals + row * passes * radix, row_blocks == 1);
}

// What a tile has published about one digit: a number, below two bits that say what it is. Those
// bits go round by two in each pass, so that what the previous pass left reads as `nothing`.
struct Status {
    enum Kind {
        nothing,
        count, // how many of the tile's elements have the digit
        end,   // where in the row those elements end
    };
    static constexpr int number_bits = 8 * sizeof(Offset) - 2;

    Offset bits;

    __forceinline__ void publish(int pass, Kind kind, Offset number)
    {
        *(volatile Offset *)&bits = Offset(2 * pass + kind) << number_bits | number;
    }

    // Returns the kind and the number, in the places that they have in the first pass.
    __forceinline__ Offset read(int pass) const
    {
        return *(const volatile Offset *)&bits - (Offset(2 * pass) << number_bits);
    }
};

// Returns where the earlier tiles' elements with a digit end. The row's first tile publishes only
// an `end`, so the search stops there at the latest.
__forceinline__ Offset look_back(const Status *own, int earlier_tiles, int pass)
{
    constexpr int window = 4; // tiles whose loads are in flight together
    Offset sum = 0;
    for (int back = 1;; back += window) {
        Offset seen[window];
#pragma unroll
        for (int i = 0; i < window; i++)
            seen[i] = own[-min(back + i, earlier_tiles) * (long long)radix].read(pass);
#pragma unroll
        for (int i = 0; i < window; i++) {
            while (seen[i] >> Status::number_bits == Status::nothing)
                seen[i] = own[-(back + i) * (long long)radix].read(pass);
            sum += seen[i];
            if (seen[i] >> Status::number_bits == Status::end)
                return sum << 2 >> 2;
        }
    }
}

// The whole block calls this. Returns the sum of the earlier threads' values.
__forceinline__ Offset sum_lower_digits(Offset value, Offset (&warp_sums)[warps])
{
    Offset sum = warp_inclusive_sum(value);
    if (lane_number() == warp_size - 1)
        warp_sums[warp_number()] = sum;
    __syncthreads();
#pragma unroll
    for (int warp = 0; warp < warps - 1; warp++)
        sum += warp < warp_number() ? warp_sums[warp] : 0;
    return sum - value;
}

// Returns the lanes that have the same digit, in the byte of `digits` with that number. The match
// instruction is slower, as it takes a step for each distinct value.
__forceinline__ unsigned match_digit(unsigned digits, int byte)
{
    auto alike_in = [&](int bit) {
        unsigned lanes;
        asm volatile("{ .reg .pred is_set;\n"
                     "  setp.ne.u32 is_set, %1, 0;\n"
                     "  vote.sync.ballot.b32 %0, is_set, 0xffffffff;\n"
                     "  @!is_set not.b32 %0, %0; }"
                     : "=r"(lanes)
                     : "r"(digits & 1U << (byte * digit_bits + bit)));
        return lanes;
    };
    unsigned peers = alike_in(0);
    peers &= alike_in(1);
#pragma unroll
    for (int bit = 2; bit < digit_bits; bit += 2) {
        unsigned first = alike_in(bit), second = alike_in(bit + 1);
        asm("lop3.b32 %0, %0, %1, %2, 0x80;" : "+r"(peers) : "r"(first), "r"(second)); // all three
    }
    return peers;
}

// Hides how a pointer was made, or the compiler would repeat that arithmetic for every store.
template <typename Type> __forceinline__ Type *computed_once(Type *pointer)
{
    size_t address = __cvta_generic_to_global(pointer);
    asm("" : "+l"(address));
    return static_cast<Type *>(__cvta_global_to_generic(address));
}

struct Pass {
    const Element *from;
    Element *to;                  // not used in the last pass that moves positions
    const Offset *from_positions; // not used in the first pass
    void *to_positions;           // Offsets; in the last pass, 64-bit positions from `base`
    long long base, length;
    const Offset *totals;
    Status *statuses;     // [tile][digit]; zeros before the first pass
    unsigned *next_tiles; // a zero for each pass
    unsigned row_tiles;
    int number;
};

struct SortedTile {
    Element elements[tile_size];
    Offset positions[moves_positions ? tile_size : 1];
};

extern __shared__ __align__(16) unsigned char tile_memory[];

__global__ void __launch_bounds__(block_threads, GPULUA_RESIDENT_BLOCKS) sort_by_digit(Pass pass)
{
    // First a warp's count of each digit, and then the tile's next free place for it.
    __shared__ unsigned counters[warps][radix];
    __shared__ Offset shifts[radix]; // from a place in the sorted tile to one in the row
    __shared__ Offset tile_sums[warps], row_sums[warps];
    SortedTile &sorted = *reinterpret_cast<SortedTile *>(tile_memory);
    unsigned *own_counters = counters[warp_number()];
#pragma unroll
    for (int i = 0; i < radix; i += warp_size)
        own_counters[i + lane_number()] = 0;

    unsigned tile = take_tile(pass.next_tiles + pass.number);
    unsigned row = tile / pass.row_tiles, tile_in_row = tile % pass.row_tiles;
    long long row_start = row * pass.length;
    Offset tile_start = Offset(tile_in_row) * tile_size;
    int valid = min(Offset(pass.length) - tile_start, Offset(tile_size));

    // A warp has consecutive elements, and ranks 32 of them at a time. The filling of a row's last
    // tile ends up behind that tile's elements, and no later tile reads the counts that it swells.
    int first = warp_number() * warp_size * items + lane_number();
    const Element *from = pass.from + row_start + tile_start + first;
    Element elements[items];
#pragma unroll
    for (int i = 0; i < items; i++)
        elements[i] = i * warp_size < valid - first ? from[i * warp_size] : last_element();
    Offset positions[items];
    if (moves_positions) {
        const Offset *from_positions = pass.from_positions + row_start + tile_start + first;
        int to_load = pass.number ? valid - first : 0;
#pragma unroll
        for (int i = 0; i < items; i++)
            positions[i] = i * warp_size < to_load ? from_positions[i * warp_size]
                                                   : tile_start + first + i * warp_size;
    }

    unsigned digits[(items + 3) / 4] = {}; // a byte for each item
#pragma unroll
    for (int i = 0; i < items; i++) {
        unsigned digit = digit_of(elements[i], pass.number);
        atomicAdd(own_counters + digit, 1);
        digits[i / 4] = __byte_perm(digits[i / 4], digit, 0x3210 + ((4 - i % 4) << i % 4 * 4));
    }
    __syncthreads();

    // Each thread looks after one digit. The counts are published before the slow ranking, so that
    // later tiles seldom have to wait for them.
    Status *status = pass.statuses + (long long)tile * radix + threadIdx.x;
    unsigned count = 0;
#pragma unroll
    for (int warp = 0; warp < warps; warp++)
        count += counters[warp][threadIdx.x];
    Offset start_in_row = 0;
    if (tile_in_row) {
        status->publish(pass.number, Status::count, count);
    } else {
        const Offset *totals = pass.totals + ((long long)row * passes + pass.number) * radix;
        start_in_row = sum_lower_digits(totals[threadIdx.x], row_sums);
        status->publish(pass.number, Status::end, start_in_row + count);
    }
    unsigned start_in_tile = sum_lower_digits(count, tile_sums), next_place = start_in_tile;
#pragma unroll
    for (int warp = 0; warp < warps; warp++) {
        unsigned of_warp = counters[warp][threadIdx.x];
        counters[warp][threadIdx.x] = next_place;
        next_place += of_warp;
    }
    __syncthreads();

    unsigned lower = lower_lanes(), higher = ~lower << 1;
#pragma unroll
    for (int i = 0; i < items; i++) {
        unsigned peers = match_digit(digits[i / 4], i % 4);
        unsigned *counter = own_counters + byte_of(digits[i / 4], i % 4);
        unsigned place = *counter + __popc(peers & lower);
        __syncwarp();
        if (!(peers & higher))
            *counter = place + 1;
        __syncwarp();
        sorted.elements[place] = elements[i];
        if (moves_positions)
            sorted.positions[place] = positions[i];
    }

    if (tile_in_row) {
        start_in_row = look_back(status, tile_in_row, pass.number);
        status->publish(pass.number, Status::end, start_in_row + count);
    }
    shifts[threadIdx.x] = start_in_row - start_in_tile;
    __syncthreads();

    auto store_each = [&](auto store) {
        auto store_from = [&](int place) {
            Element element = sorted.elements[place];
            store(shifts[digit_of(element, pass.number)] + place, element,
                  sorted.positions[moves_positions ? place : 0]);
        };
        if (valid == tile_size) {
#pragma unroll
            for (int i = 0; i < items; i++)
                store_from(i * block_threads + threadIdx.x);
        } else {
#pragma unroll 1
            for (int place = threadIdx.x; place < valid; place += block_threads)
                store_from(place);
        }
    };
    Element *to = computed_once(pass.to + row_start);
    if constexpr (!moves_positions) {
        store_each([&](Offset target, Element element, const Offset &) { to[target] = element; });
    } else if (pass.number < passes - 1) {
        Offset *to_positions = computed_once(static_cast<Offset *>(pass.to_positions) + row_start);
        store_each([&](Offset target, Element element, Offset position) {
            to[target] = element;
            to_positions[target] = position;
        });
    } else {
        long long *results = computed_once(static_cast<long long *>(pass.to_positions) + row_start);
        store_each([&](Offset target, Element, Offset position) {
            results[target] = pass.base + position;
        });
    }
}
