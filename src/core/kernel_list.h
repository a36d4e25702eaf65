/* The list of the kernels that treat each element alone. Each is an inline function of its
 * arguments and an index, written once in a header of core. The CPU back end makes a parallel loop
 * of each, and the CUDA back end a launch. A kernel that ABUT_ONCE runs on one thread ignores
 * its index. */
#ifndef ABUT_CORE_KERNEL_LIST_H
#define ABUT_CORE_KERNEL_LIST_H

/* Each row is X(function, the struct of its arguments). */
#define ABUT_KERNELS(X)                                                                            \
  X(abut_clear_first_error, abut_clear_args)                                                       \
  X(abut_encode_position, abut_fixed_point_args)                                                   \
  X(abut_count_inactive, abut_inactive_args)                                                       \
  X(abut_append_inactive, abut_inactive_args)                                                      \
  X(abut_permute_element, abut_permute_args)                                                       \
  X(abut_check_query, abut_query_check_args)                                                       \
  X(abut_examine_buckets, abut_bucket_stats_args)                                                  \
  X(abut_compute_geometry, abut_geometry_args)                                                     \
  X(abut_store_nearest_image, abut_geometry_args)                                                  \
  X(abut_tag_entry, abut_tag_args)                                                                 \
  X(abut_count_involved, abut_involved_args)                                                       \
  X(abut_write_involved, abut_involved_args)                                                       \
  X(abut_begin_refresh, abut_refresh_args)                                                         \
  X(abut_check_skin, abut_refresh_args)                                                            \
  X(abut_finalize_refresh, abut_refresh_args)                                                      \
  X(abut_mask_rows, abut_refresh_args)                                                             \
  X(abut_check_box_width, abut_update_args)                                                        \
  X(abut_finalize_rebuild, abut_update_args)                                                       \
  X(abut_begin_track, abut_track_args)                                                             \
  X(abut_check_id, abut_id_args)                                                                   \
  X(abut_store_key_and_match, abut_track_args)                                                     \
  X(abut_insert_contact, abut_track_args)                                                          \
  X(abut_match_contact, abut_track_args)                                                           \
  X(abut_check_restored_key, abut_track_args)                                                      \
  X(abut_count_events, abut_track_args)                                                            \
  X(abut_write_events, abut_track_args)                                                            \
  X(abut_finalize_track, abut_track_args)                                                          \
  X(abut_carry_row, abut_carry_args)                                                               \
  X(abut_begin_move, abut_verlet_args)                                                             \
  X(abut_renumber, abut_verlet_args)                                                               \
  X(abut_set_row_aside, abut_verlet_args)                                                          \
  X(abut_look_up_row, abut_verlet_args)                                                            \
  X(abut_finalize_move, abut_move_end_args)                                                        \
  X(abut_export_key, abut_export_args)                                                             \
  X(abut_import_key, abut_verlet_args)                                                             \
  X(abut_count_changes, abut_flag_args)                                                            \
  X(abut_write_changes, abut_flag_args)                                                            \
  X(abut_finalize_changes, abut_flag_args)                                                         \
  X(abut_set_up_system, abut_member_args)                                                          \
  X(abut_assign_system, abut_member_args)                                                          \
  X(abut_check_tree_query, abut_member_args)                                                       \
  X(abut_wrap_particle, abut_order_args)                                                           \
  X(abut_publish_tree, abut_order_args)                                                            \
  X(abut_measure_segments, abut_order_args)                                                        \
  X(abut_make_key, abut_order_args)                                                                \
  X(abut_gather_particle, abut_order_args)                                                         \
  X(abut_bound_node, abut_node_args)                                                               \
  X(abut_write_system_offset, abut_system_offset_args)                                             \
  X(abut_place_wall, abut_pose_args)                                                               \
  X(abut_select_reference, abut_wall_pass)                                                         \
  X(abut_keep_leaves, abut_wall_pass)                                                              \
  X(abut_finalize_walls, abut_wall_pass)                                                           \
  X(abut_begin_wall_track, abut_wall_track_args)                                                   \
  X(abut_enter_wall_slot, abut_wall_track_args)                                                    \
  X(abut_match_wall_contacts, abut_wall_track_args)                                                \
  X(abut_share_wall_failure, abut_wall_track_args)                                                 \
  X(abut_check_restored_contact, abut_wall_track_args)                                             \
  X(abut_transfer_row, abut_transfer_args)                                                         \
  X(abut_add_row, abut_transfer_args)                                                              \
  X(abut_count_selected, abut_selection_args)                                                      \
  X(abut_write_selected, abut_selection_args)                                                      \
  X(abut_assign_role, abut_role_args)                                                              \
  X(abut_count_exclusions, abut_exclusion_args)                                                    \
  X(abut_list_exclusions, abut_exclusion_args)                                                     \
  X(abut_sample_owned, abut_halo_args)                                                             \
  X(abut_flag_surface, abut_halo_args)                                                             \
  X(abut_bin_surface, abut_halo_args)                                                              \
  X(abut_flag_ghost, abut_halo_args)                                                               \
  X(abut_flag_lost_entry, abut_migration_args)                                                     \
  X(abut_flag_found_entry, abut_migration_args)                                                    \
  X(abut_describe_contact, abut_migration_args)                                                    \
  X(abut_mark_departure, abut_migration_args)                                                      \
  X(abut_mark_arrival, abut_migration_args)                                                        \
  X(abut_store_arrival, abut_migration_args)

#endif
