// The digit classifier on Lattice's iCE40-HX8K breakout board, at 60 MHz behind a 12 Mbaud UART.
//
// It takes an image as 784 bytes, row by row, and answers with 21: ten signed 16-bit scores, each
// with its low byte first, and the best digit in ASCII. A pause of 0.28 s starts a new image.
module board (
    input  wire       clk_12mhz,
    input  wire       rx,
    output wire       tx,
    output wire [7:0] leds  // {a byte was lost, a value saturated, 2'b0, the last digit}
);
    localparam BIT_CYCLES = 5;

    wire clk, locked;

    SB_PLL40_CORE #(
        .FEEDBACK_PATH("SIMPLE"), .DIVR(4'd0), .DIVF(7'd79), .DIVQ(3'd4), .FILTER_RANGE(3'd1)
    ) pll (
        .REFERENCECLK(clk_12mhz), .PLLOUTGLOBAL(clk), .LOCK(locked), .RESETB(1'b1), .BYPASS(1'b0)
    );

    wire [7:0] received;
    wire receives;
    reg [1:0] locked_q = 0;
    reg [24:0] silence_q;
    reg rst = 1;

    always @(posedge clk) begin
        locked_q  <= {locked_q[0], locked};
        silence_q <= rst || receives ? 25'd0 : silence_q + 1'b1;
        rst       <= !locked_q[1] || silence_q[24];
    end

    uart_rx #(.BIT_CYCLES(BIT_CYCLES)) receiver (
        .clk(clk), .rst(!locked_q[1]), .line(rx), .data(received), .valid(receives)
    );

    // The UART cannot be told to wait, but the network is several times faster.
    reg [7:0] pixel_q;
    reg offered_q, lost_q;
    wire takes;

    always @(posedge clk) begin
        if (receives) pixel_q <= received;
        offered_q <= !rst && (receives || offered_q && !takes);
        lost_q    <= !rst && (lost_q || receives && offered_q && !takes);
    end

    wire signed [15:0] score;
    wire score_valid, score_last, overflow, sender_ready;
    reg [23:0] bytes_q;
    reg [2:0] unsent_q;  // a bit for each of those

    digits network (
        .clk(clk), .rst(rst), .overflow(overflow),
        .s_axis_tdata(pixel_q), .s_axis_tvalid(offered_q), .s_axis_tready(takes), .s_axis_tlast(1'b0),
        .m_axis_tdata(score), .m_axis_tvalid(score_valid), .m_axis_tready(!unsent_q[0]),
        .m_axis_tlast(score_last)
    );

    reg signed [15:0] best_q;
    reg [3:0] index_q, digit_q = 0;
    wire leads = index_q == 0 || score > best_q;
    wire [3:0] digit = leads ? index_q : digit_q;

    always @(posedge clk) begin
        if (!unsent_q[0] && score_valid) begin
            if (leads) best_q <= score;
            digit_q  <= digit;
            index_q  <= score_last ? 4'd0 : index_q + 1'b1;
            bytes_q  <= {4'h3, digit, score};
            unsent_q <= {score_last, 2'b11};
        end else if (sender_ready) begin
            bytes_q  <= bytes_q >> 8;
            unsent_q <= unsent_q >> 1;
        end
        if (rst) {index_q, unsent_q} <= 0;
    end

    uart_tx #(.BIT_CYCLES(BIT_CYCLES)) sender (
        .clk(clk), .rst(rst), .data(bytes_q[7:0]), .valid(unsent_q[0]), .ready(sender_ready), .line(tx)
    );

    assign leds = {lost_q, overflow, 2'b00, digit_q};
endmodule
