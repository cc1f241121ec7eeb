#pragma once

#include "engines/sort/keys.h"

namespace torch_vk {

/// Sorts rows of any length.
void radix_sort(Keys keys, const SortTarget& target);

/// Takes from each row the elements that sorting would put first, in the order of their positions.
void select_leading(const Keys& keys, const SortTarget& target);

/// Takes from each row the element that sorting would put at `rank`.
void select_one(const Keys& keys, Rank rank, const SortTarget& target);

}  // namespace torch_vk
