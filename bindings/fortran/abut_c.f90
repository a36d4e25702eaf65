! Declares every function of abut/abut.h, which documents them. A handle is a c_ptr, and an argument
! that C lets be null is optional.
module abut_c
  use abut_c_types
  implicit none

  interface
    function abut_status_name(status) bind(c)
      import
      type(c_ptr) :: abut_status_name
      integer(c_int32_t), value :: status
    end function

    function abut_version() bind(c)
      import
      type(c_ptr) :: abut_version
    end function

    function abut_get_system_info(info, error) bind(c)
      import
      integer(c_int32_t) :: abut_get_system_info
      type(abut_system_info), intent(inout) :: info
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_get_device_info(device, info, error) bind(c)
      import
      integer(c_int32_t) :: abut_get_device_info
      integer(c_int32_t), value :: device
      type(abut_device_info), intent(inout) :: info
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_grid_create(options, grid, error) bind(c)
      import
      integer(c_int32_t) :: abut_grid_create
      type(abut_grid_options), intent(in), optional :: options
      type(c_ptr), intent(out) :: grid
      type(abut_error), intent(inout), optional :: error
    end function

    subroutine abut_grid_destroy(grid) bind(c)
      import
      type(c_ptr), value :: grid
    end subroutine

    function abut_grid_get_info(grid, info, error) bind(c)
      import
      integer(c_int32_t) :: abut_grid_get_info
      type(c_ptr), value :: grid
      type(abut_grid_info), intent(inout) :: info
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_grid_set_stream(grid, stream, error) bind(c)
      import
      integer(c_int32_t) :: abut_grid_set_stream
      type(c_ptr), value :: grid, stream
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_visit_rows(grid, queries, first, count, block, rows, error) bind(c)
      import
      integer(c_int32_t) :: abut_visit_rows
      type(c_ptr), value :: grid, queries
      integer(c_int32_t), value :: first, count
      type(abut_row_block), intent(in) :: block
      integer(c_int32_t), intent(out) :: rows
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_build(grid, particles, reach, error) bind(c)
      import
      integer(c_int32_t) :: abut_build
      type(c_ptr), value :: grid
      type(abut_particles), intent(in) :: particles
      type(abut_reach), intent(in) :: reach
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_grid_reserve(grid, particles, reach, error) bind(c)
      import
      integer(c_int32_t) :: abut_grid_reserve
      type(c_ptr), value :: grid
      type(abut_particles), intent(in) :: particles
      type(abut_reach), intent(in) :: reach
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_result_create(grid, options, result, error) bind(c)
      import
      integer(c_int32_t) :: abut_result_create
      type(c_ptr), value :: grid
      type(abut_result_options), intent(in), optional :: options
      type(c_ptr), intent(out) :: result
      type(abut_error), intent(inout), optional :: error
    end function

    subroutine abut_result_destroy(result) bind(c)
      import
      type(c_ptr), value :: result
    end subroutine

    function abut_search(grid, options, result, error) bind(c)
      import
      integer(c_int32_t) :: abut_search
      type(c_ptr), value :: grid, result
      type(abut_search_options), intent(in), optional :: options
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_refresh(grid, particles, result, error) bind(c)
      import
      integer(c_int32_t) :: abut_refresh
      type(c_ptr), value :: grid, result
      type(abut_particles), intent(in) :: particles
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_result_reserve(grid, options, buffers, result, error) bind(c)
      import
      integer(c_int32_t) :: abut_result_reserve
      type(c_ptr), value :: grid, result
      type(abut_search_options), intent(in), optional :: options
      type(abut_buffers), intent(in), optional :: buffers
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_result_view(result, pairs, error) bind(c)
      import
      integer(c_int32_t) :: abut_result_view
      type(c_ptr), value :: result
      type(abut_pairs), intent(inout) :: pairs
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_result_wait(result, pairs, error) bind(c)
      import
      integer(c_int32_t) :: abut_result_wait
      type(c_ptr), value :: result
      type(abut_pairs), intent(inout) :: pairs
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_result_fetch(result, pairs, error) bind(c)
      import
      integer(c_int32_t) :: abut_result_fetch
      type(c_ptr), value :: result
      type(abut_pairs), intent(inout) :: pairs
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_result_clear(result, error) bind(c)
      import
      integer(c_int32_t) :: abut_result_clear
      type(c_ptr), value :: result
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_tracker_create(grid, options, tracker, error) bind(c)
      import
      integer(c_int32_t) :: abut_tracker_create
      type(c_ptr), value :: grid
      type(abut_tracker_options), intent(in), optional :: options
      type(c_ptr), intent(out) :: tracker
      type(abut_error), intent(inout), optional :: error
    end function

    subroutine abut_tracker_destroy(tracker) bind(c)
      import
      type(c_ptr), value :: tracker
    end subroutine

    function abut_track(grid, result, tracker, error) bind(c)
      import
      integer(c_int32_t) :: abut_track
      type(c_ptr), value :: grid, result, tracker
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_carry(tracker, history, error) bind(c)
      import
      integer(c_int32_t) :: abut_carry
      type(c_ptr), value :: tracker
      type(abut_history), intent(in) :: history
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_tracker_reserve(grid, buffers, tracker, error) bind(c)
      import
      integer(c_int32_t) :: abut_tracker_reserve
      type(c_ptr), value :: grid, tracker
      type(abut_event_buffers), intent(in), optional :: buffers
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_tracker_view(tracker, events, error) bind(c)
      import
      integer(c_int32_t) :: abut_tracker_view
      type(c_ptr), value :: tracker
      type(abut_events), intent(inout) :: events
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_tracker_wait(tracker, events, error) bind(c)
      import
      integer(c_int32_t) :: abut_tracker_wait
      type(c_ptr), value :: tracker
      type(abut_events), intent(inout) :: events
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_tracker_fetch(tracker, events, error) bind(c)
      import
      integer(c_int32_t) :: abut_tracker_fetch
      type(c_ptr), value :: tracker
      type(abut_events), intent(inout) :: events
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_tracker_clear(tracker, error) bind(c)
      import
      integer(c_int32_t) :: abut_tracker_clear
      type(c_ptr), value :: tracker
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_tracker_save(tracker, memory, ids, capacity, count, error) bind(c)
      import
      integer(c_int32_t) :: abut_tracker_save
      type(c_ptr), value :: tracker, ids
      integer(c_int32_t), value :: memory
      integer(c_int64_t), value :: capacity
      integer(c_int64_t), intent(out) :: count
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_tracker_restore(tracker, memory, ids, count, error) bind(c)
      import
      integer(c_int32_t) :: abut_tracker_restore
      type(c_ptr), value :: tracker, ids
      integer(c_int32_t), value :: memory
      integer(c_int64_t), value :: count
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_update(grid, particles, reach, options, result, tracker, error) bind(c)
      import
      integer(c_int32_t) :: abut_update
      type(c_ptr), value :: grid, result, tracker
      type(abut_particles), intent(in) :: particles
      type(abut_reach), intent(in) :: reach
      type(abut_search_options), intent(in), optional :: options
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_reorder(grid, arrays, count, error) bind(c)
      import
      integer(c_int32_t) :: abut_reorder
      type(c_ptr), value :: grid
      type(abut_particle_array), intent(in) :: arrays(*)
      integer(c_int32_t), value :: count
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_walls_create(grid, options, walls, error) bind(c)
      import
      integer(c_int32_t) :: abut_walls_create
      type(c_ptr), value :: grid
      type(abut_walls_options), intent(in) :: options
      type(c_ptr), intent(out) :: walls
      type(abut_error), intent(inout), optional :: error
    end function

    subroutine abut_walls_destroy(walls) bind(c)
      import
      type(c_ptr), value :: walls
    end subroutine

    function abut_search_walls(grid, particles, search, error) bind(c)
      import
      integer(c_int32_t) :: abut_search_walls
      type(c_ptr), value :: grid
      type(abut_particles), intent(in) :: particles
      type(abut_wall_search), intent(in) :: search
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_tracker_save_walls(tracker, memory, contacts, capacity, count, error) bind(c)
      import
      integer(c_int32_t) :: abut_tracker_save_walls
      type(c_ptr), value :: tracker, contacts
      integer(c_int32_t), value :: memory
      integer(c_int64_t), value :: capacity
      integer(c_int64_t), intent(out) :: count
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_tracker_restore_walls(tracker, memory, contacts, count, error) bind(c)
      import
      integer(c_int32_t) :: abut_tracker_restore_walls
      type(c_ptr), value :: tracker, contacts
      integer(c_int32_t), value :: memory
      integer(c_int64_t), value :: count
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_ticket_create(grid, options, ticket, error) bind(c)
      import
      integer(c_int32_t) :: abut_ticket_create
      type(c_ptr), value :: grid
      type(abut_ticket_options), intent(in), optional :: options
      type(c_ptr), intent(out) :: ticket
      type(abut_error), intent(inout), optional :: error
    end function

    subroutine abut_ticket_destroy(ticket) bind(c)
      import
      type(c_ptr), value :: ticket
    end subroutine

    function abut_ticket_reserve(result, tracker, ticket, error) bind(c)
      import
      integer(c_int32_t) :: abut_ticket_reserve
      type(c_ptr), value :: result, tracker, ticket
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_readback(result, ticket, callback, user, error) bind(c)
      import
      integer(c_int32_t) :: abut_readback
      type(c_ptr), value :: result, ticket, user
      type(c_funptr), value :: callback
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_readback_events(tracker, ticket, callback, user, error) bind(c)
      import
      integer(c_int32_t) :: abut_readback_events
      type(c_ptr), value :: tracker, ticket, user
      type(c_funptr), value :: callback
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_ticket_poll(ticket, ready, error) bind(c)
      import
      integer(c_int32_t) :: abut_ticket_poll
      type(c_ptr), value :: ticket
      integer(c_int32_t), intent(out) :: ready
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_ticket_wait(ticket, error) bind(c)
      import
      integer(c_int32_t) :: abut_ticket_wait
      type(c_ptr), value :: ticket
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_ticket_pairs(ticket, pairs, error) bind(c)
      import
      integer(c_int32_t) :: abut_ticket_pairs
      type(c_ptr), value :: ticket
      type(abut_pairs), intent(inout) :: pairs
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_ticket_events(ticket, events, error) bind(c)
      import
      integer(c_int32_t) :: abut_ticket_events
      type(c_ptr), value :: ticket
      type(abut_events), intent(inout) :: events
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_grid_cells(grid, cells, error) bind(c)
      import
      integer(c_int32_t) :: abut_grid_cells
      type(c_ptr), value :: grid
      type(abut_cells), intent(inout) :: cells
      type(abut_error), intent(inout), optional :: error
    end function

    function abut_grid_statistics(grid, statistics, count, error) bind(c)
      import
      integer(c_int32_t) :: abut_grid_statistics
      type(c_ptr), value :: grid
      type(c_ptr), intent(out) :: statistics
      integer(c_int32_t), intent(out) :: count
      type(abut_error), intent(inout), optional :: error
    end function
  end interface
end module
