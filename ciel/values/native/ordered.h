/* Goes through an unordered container in the order of its keys. It is C++11. */
#ifndef CIEL_ORDERED_H
#define CIEL_ORDERED_H
#pragma GCC system_header

#include <algorithm>
#include <iterator>
#include <memory>
#include <vector>

namespace ciel_tap {

template <class Key, class Value> const Key &key_of(const std::pair<const Key, Value> &item) { return item.first; }
template <class Key> const Key &key_of(const Key &item) { return item; }

/* All that have reached the end are equal, so the end need not come from the same call of `ordered`. */
template <class Item> struct InOrder {
    typedef std::input_iterator_tag iterator_category;
    typedef typename std::remove_const<Item>::type value_type;
    typedef std::ptrdiff_t difference_type;
    typedef Item *pointer;
    typedef Item &reference;

    std::shared_ptr<std::vector<Item *> > items;
    std::size_t at;

    Item *operator->() const { return items && at < items->size() ? (*items)[at] : nullptr; }
    Item &operator*() const { return *operator->(); }
    InOrder &operator++() { return ++at, *this; }
    InOrder operator++(int) { return InOrder{items, at++}; }
    bool operator==(const InOrder &other) const { return operator->() == other.operator->(); }
    bool operator!=(const InOrder &other) const { return !(*this == other); }
};

/* It holds a temporary, and refers to anything else. */
template <class Container> struct Ordered {
    Container container;
    typedef typename std::remove_reference<decltype(*std::declval<Container &>().begin())>::type Item;

    InOrder<Item> begin()
    {
        auto items = std::make_shared<std::vector<Item *> >();
        for (Item &item : container)
            items->push_back(&item);
        std::stable_sort(items->begin(), items->end(), [](Item *one, Item *other) { return key_of(*one) < key_of(*other); });
        return InOrder<Item>{items, 0};
    }
    InOrder<Item> end() { return InOrder<Item>{nullptr, 0}; }
    InOrder<Item> cbegin() { return begin(); }
    InOrder<Item> cend() { return end(); }
};

template <class Container> Ordered<Container> ordered(Container &&container)
{
    return Ordered<Container>{static_cast<Container &&>(container)};
}

}
#endif
