/* Includes the bodies of all the kernels in kernel_list.h, for the back ends' for_each files. */
#ifndef ABUT_CORE_KERNEL_BODIES_H
#define ABUT_CORE_KERNEL_BODIES_H

#include "core/build/fixed_point_kernels.h"
#include "core/build/query_kernels.h"
#include "core/build/reorder_kernels.h"
#include "core/history/carry_kernels.h"
#include "core/history/event_kernels.h"
#include "core/history/flag_kernels.h"
#include "core/history/id_kernels.h"
#include "core/history/match_kernels.h"
#include "core/history/row_kernels.h"
#include "core/list/geometry_kernels.h"
#include "core/list/involved_kernels.h"
#include "core/list/skin_check_kernels.h"
#include "core/list/tag_kernels.h"
#include "core/list/update_kernels.h"
#include "core/ranks/halo_kernels.h"
#include "core/ranks/migration_kernels.h"
#include "core/ranks/transfer_kernels.h"
#include "core/runtime/step_status.h"
#include "core/search/statistics_kernels.h"
#include "core/tree/node_kernels.h"
#include "core/tree/order_kernels.h"
#include "core/tree/system_kernels.h"
#include "core/walls/pose_kernels.h"
#include "core/walls/wall_match_kernels.h"
#include "core/walls/wall_pass.h"
#include "core/walls/wall_skin_kernels.h"

#endif
