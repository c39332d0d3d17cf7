/* Collectives that only move items: loads, stores, exchanges, sorts, and looks at a neighbour. */
#pragma once
#include "teams.h"

namespace cub {
namespace ciel {
/* Where in a tile a thread's item belongs: threads take runs, or take turns, or each warp's lanes take turns. */
enum layout { BLOCKED, STRIPED, WARP_STRIPED };
template <int Threads, int Count> int place(layout kind, int rank, int item)
{
    const int lanes = kind == BLOCKED ? 1 : kind == STRIPED || Threads < 32 ? Threads : 32;
    return (rank / lanes * Count + item) * lanes + rank % lanes;
}

template <layout Layout, int Threads, class Iterator, class T, int Count>
void load(int rank, Iterator tile, T (&items)[Count], int valid = INT_MAX)
{
    for (int item = 0; item < Count; item++)
        if (place<Threads, Count>(Layout, rank, item) < valid)
            items[item] = tile[place<Threads, Count>(Layout, rank, item)];
}
template <layout Layout, int Threads, class Iterator, class T, int Count, class Default>
void load(int rank, Iterator tile, T (&items)[Count], int valid, Default otherwise)
{
    for (T &item : items) item = otherwise;
    load<Layout, Threads>(rank, tile, items, valid);
}
template <layout Layout, int Threads, class Iterator, class T, int Count>
void store(int rank, Iterator tile, T (&items)[Count], int valid = INT_MAX)
{
    for (int item = 0; item < Count; item++)
        if (place<Threads, Count>(Layout, rank, item) < valid)
            tile[place<Threads, Count>(Layout, rank, item)] = items[item];
}

/* CUB's transposing loads and stores go through shared memory, and programs may count on the barrier in them. */
template <class Team, layout Layout, bool Waits> struct mover : with_storage<char, 1> {
    using mover::with_storage::with_storage;
    template <class Iterator, class Items, class... Rest> void Load(Iterator tile, Items &items, Rest... rest)
    {
        load<Layout, Team::size>(Team::rank(), tile, items, rest...);
        if (Waits) Team::sync();
    }
    template <class Iterator, class Items, class... Rest> void Store(Iterator tile, Items &items, Rest... rest)
    {
        if (Waits) Team::sync();
        store<Layout, Team::size>(Team::rank(), tile, items, rest...);
    }
};

template <class T, class Team, int Count> struct exchanger : with_storage<T, Team::size * Count> {
    using exchanger::with_storage::with_storage;
#define CIEL_EXCHANGE(name, From, To) \
    template <class Out> void name(const T (&in)[Count], Out (&out)[Count]) \
    { \
        store<From, Team::size>(Team::rank(), this->cells, in); \
        take<To>(out); \
    } \
    void name(T (&items)[Count]) { name(items, items); }
    CIEL_EXCHANGE(StripedToBlocked, STRIPED, BLOCKED) CIEL_EXCHANGE(BlockedToStriped, BLOCKED, STRIPED)
    CIEL_EXCHANGE(WarpStripedToBlocked, WARP_STRIPED, BLOCKED)
    CIEL_EXCHANGE(BlockedToWarpStriped, BLOCKED, WARP_STRIPED)
#define CIEL_SCATTER(name, To) \
    template <class Out, class Offset> void name(const T (&in)[Count], Out (&out)[Count], Offset (&ranks)[Count]) \
    { \
        for (int item = 0; item < Count; item++) \
            if (ranks[item] >= 0) this->cells[ranks[item]] = in[item]; \
        take<To>(out); \
    } \
    template <class Offset> void name(T (&items)[Count], Offset (&ranks)[Count]) { name(items, items, ranks); }
    CIEL_SCATTER(ScatterToBlocked, BLOCKED) CIEL_SCATTER(ScatterToStriped, STRIPED)
    CIEL_SCATTER(ScatterToStripedGuarded, STRIPED)

private:
    template <layout To, class Items> void take(Items &out)
    {
        Team::sync();
        load<To, Team::size>(Team::rank(), this->cells, out);
    }
};

/* The first thread sorts for all. */
template <class Key, class Value, class Team, int Count>
struct sorter : with_storage<KeyValuePair<Key, Value>, Team::size * Count> {
    using sorter::with_storage::with_storage;

protected:
    template <class Less> void sort(Key *keys, Value *values, Less less, layout to, int valid = Team::size * Count)
    {
        typedef KeyValuePair<Key, Value> Pair;
        const int rank = Team::rank();
        for (int item = 0; item < Count; item++)
            this->cells[rank * Count + item] = {keys[item], values ? values[item] : Value()};
        Team::sync();
        if (!rank)
            ::std::stable_sort(this->cells, this->cells + ::std::min(valid, Team::size * Count),
                               [&](const Pair &a, const Pair &b) { return less(a.key, b.key); });
        Team::sync();
        for (int item = 0; item < Count; item++) {
            const Pair &pair = this->cells[place<Team::size, Count>(to, rank, item)];
            keys[item] = pair.key;
            if (values) values[item] = pair.value;
        }
        Team::sync();
    }
};

template <class Key, class Value, class Team, int Count> struct merge_sorter : sorter<Key, Value, Team, Count> {
    using merge_sorter::sorter::sorter;
    template <class Less> void Sort(Key (&keys)[Count], Less less, int valid = INT_MAX, Key = Key())
    {
        this->sort(keys, nullptr, less, BLOCKED, valid);
    }
    template <class Less>
    void Sort(Key (&keys)[Count], Value (&values)[Count], Less less, int valid = INT_MAX, Key = Key())
    {
        this->sort(keys, values, less, BLOCKED, valid);
    }
    template <class... Arguments> void StableSort(Arguments &&...arguments) { Sort(arguments...); }
};

/* Gives each item with the one before or after it in the tile, or with null at an edge that `edge` does not fill. */
template <class T, class Team> struct neighbours : with_storage<T, 2 * Team::size> {
    using neighbours::with_storage::with_storage;

protected:
    template <int Side, int Count, class Visit> void visit(T (&items)[Count], T *edge, Visit each)
    {
        const int rank = Team::rank(), half = Side < 0 ? 0 : Team::size;
        this->cells[half + rank] = items[Side < 0 ? Count - 1 : 0];
        Team::sync();
        if (rank + Side >= 0 && rank + Side < Team::size) edge = this->cells + half + rank + Side;
        /* In this order an item is overwritten only after its neighbour has seen it. */
        for (int done = 0, item = Side < 0 ? Count - 1 : 0; done < Count; done++, item += Side)
            each(item, done + 1 < Count ? items + item + Side : edge);
    }
};
}

#define CIEL_DIRECT(name, function, Layout, ...) \
    template <__VA_ARGS__, class Iterator, class Items, class... Rest> \
    void name(int rank, Iterator tile, Items &items, Rest... rest) \
    { \
        ciel::function<ciel::Layout, Threads>(rank, tile, items, rest...); \
    }
CIEL_DIRECT(LoadDirectBlocked, load, BLOCKED, int Threads = 1)
CIEL_DIRECT(StoreDirectBlocked, store, BLOCKED, int Threads = 1)
CIEL_DIRECT(LoadDirectStriped, load, STRIPED, int Threads) CIEL_DIRECT(StoreDirectStriped, store, STRIPED, int Threads)
CIEL_DIRECT(LoadDirectWarpStriped, load, WARP_STRIPED, int Threads = 32)
CIEL_DIRECT(StoreDirectWarpStriped, store, WARP_STRIPED, int Threads = 32)

#define CIEL_BLOCK_TEAM ciel::block_team<Width, Height, Depth>
#define CIEL_MOVERS(Name, NAME) \
    enum Block##Name##Algorithm { \
        BLOCK_##NAME##_DIRECT, BLOCK_##NAME##_STRIPED, BLOCK_##NAME##_VECTORIZE, BLOCK_##NAME##_TRANSPOSE, \
        BLOCK_##NAME##_WARP_TRANSPOSE, BLOCK_##NAME##_WARP_TRANSPOSE_TIMESLICED \
    }; \
    enum Warp##Name##Algorithm { \
        WARP_##NAME##_DIRECT, WARP_##NAME##_STRIPED, WARP_##NAME##_VECTORIZE, WARP_##NAME##_TRANSPOSE \
    }; \
    template <class T, int Width, int Count, Block##Name##Algorithm How = BLOCK_##NAME##_DIRECT, int Height = 1, \
              int Depth = 1> \
    using Block##Name = ciel::mover<CIEL_BLOCK_TEAM, How == BLOCK_##NAME##_STRIPED ? ciel::STRIPED : ciel::BLOCKED, \
                                    (How >= BLOCK_##NAME##_TRANSPOSE)>; \
    template <class T, int Count, Warp##Name##Algorithm How = WARP_##NAME##_DIRECT, int Lanes = 32> \
    using Warp##Name = ciel::mover<ciel::warp_team<Lanes>, \
                                   How == WARP_##NAME##_STRIPED ? ciel::STRIPED : ciel::BLOCKED, \
                                   How == WARP_##NAME##_TRANSPOSE>;
CIEL_MOVERS(Load, LOAD)
CIEL_MOVERS(Store, STORE)

enum WarpExchangeAlgorithm { WARP_EXCHANGE_SMEM, WARP_EXCHANGE_SHUFFLE };
template <class T, int Width, int Count, bool = false, int Height = 1, int Depth = 1>
using BlockExchange = ciel::exchanger<T, CIEL_BLOCK_TEAM, Count>;
template <class T, int Count, int Lanes = 32, WarpExchangeAlgorithm = WARP_EXCHANGE_SMEM>
using WarpExchange = ciel::exchanger<T, ciel::warp_team<Lanes>, Count>;

template <class Key, int Width, int Count, class Value = NullType, int Height = 1, int Depth = 1>
using BlockMergeSort = ciel::merge_sorter<Key, Value, CIEL_BLOCK_TEAM, Count>;
template <class Key, int Count, int Lanes = 32, class Value = NullType>
using WarpMergeSort = ciel::merge_sorter<Key, Value, ciel::warp_team<Lanes>, Count>;

template <class Key, int Width, int Count, class Value = NullType, int = 4, bool = true, int = 0, int = 0,
          int Height = 1, int Depth = 1>
struct BlockRadixSort : ciel::sorter<Key, Value, CIEL_BLOCK_TEAM, Count> {
    using BlockRadixSort::sorter::sorter;
#define CIEL_BLOCK_SORT(name, is_descending, To) \
    void name(Key (&keys)[Count], int begin = 0, int end = 8 * sizeof(Key)) \
    { \
        this->sort(keys, nullptr, ciel::radix_order{begin, end, is_descending}, ciel::To); \
    } \
    void name(Key (&keys)[Count], Value (&values)[Count], int begin = 0, int end = 8 * sizeof(Key)) \
    { \
        this->sort(keys, values, ciel::radix_order{begin, end, is_descending}, ciel::To); \
    }
    CIEL_BLOCK_SORT(Sort, false, BLOCKED) CIEL_BLOCK_SORT(SortBlockedToStriped, false, STRIPED)
    CIEL_BLOCK_SORT(SortDescending, true, BLOCKED) CIEL_BLOCK_SORT(SortDescendingBlockedToStriped, true, STRIPED)
};

template <class T, int Width, int Height = 1, int Depth = 1>
struct BlockAdjacentDifference : ciel::neighbours<T, CIEL_BLOCK_TEAM> {
    using BlockAdjacentDifference::neighbours::neighbours;
#define CIEL_SUBTRACT(name, Side, valid, edge, ...) \
    template <int Count, class Out, class Op> void name(T (&in)[Count], Out (&out)[Count], Op op, ##__VA_ARGS__) \
    { \
        this->template visit<Side>(in, edge, [&](int item, T *next) { \
            bool is_valid = CIEL_BLOCK_TEAM::rank() * Count + item + (Side > 0) < valid; \
            out[item] = next && is_valid ? Out(op(in[item], *next)) : Out(in[item]); \
        }); \
    }
    CIEL_SUBTRACT(SubtractLeft, -1, INT_MAX, nullptr) CIEL_SUBTRACT(SubtractLeft, -1, INT_MAX, &edge, T edge)
    CIEL_SUBTRACT(SubtractRight, 1, INT_MAX, nullptr) CIEL_SUBTRACT(SubtractRight, 1, INT_MAX, &edge, T edge)
    CIEL_SUBTRACT(SubtractLeftPartialTile, -1, valid, nullptr, int valid)
    CIEL_SUBTRACT(SubtractLeftPartialTile, -1, valid, &edge, int valid, T edge)
    CIEL_SUBTRACT(SubtractRightPartialTile, 1, valid, nullptr, int valid)
};

template <class T, int Width, int Height = 1, int Depth = 1>
struct BlockDiscontinuity : ciel::neighbours<T, CIEL_BLOCK_TEAM> {
    using BlockDiscontinuity::neighbours::neighbours;
#define CIEL_FLAG(name, Side, edge, ...) \
    template <int Count, class Flag, class Op> void name(Flag (&flags)[Count], T (&in)[Count], Op op, ##__VA_ARGS__) \
    { \
        this->template visit<Side>(in, edge, [&](int item, T *next) { \
            flags[item] = !next ? 1 : Side < 0 ? op(*next, in[item]) : op(in[item], *next); \
        }); \
    }
    CIEL_FLAG(FlagHeads, -1, nullptr) CIEL_FLAG(FlagHeads, -1, &edge, T edge)
    CIEL_FLAG(FlagTails, 1, nullptr) CIEL_FLAG(FlagTails, 1, &edge, T edge)
    template <class Flags, class Items, class Op> void FlagHeadsAndTails(Flags &heads, Flags &tails, Items &in, Op op)
    {
        FlagHeads(heads, in, op);
        FlagTails(tails, in, op);
    }
};
}
